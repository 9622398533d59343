// Changes that only a PBS operator may make: as this account, and through the sudo helper if PBS refuses that.

import { describeFailure, type RunCommand } from "../../base/command.ts";
import { oneLine } from "../../base/text.ts";
import { type Change, type Refusal, succeeded } from "../commands.ts";
import { runHelper } from "../sudo-helper.ts";
import { PbsClient } from "./client.ts";
import { howToGainPrivilege } from "./privilege.ts";

const NOT_ALLOWED = /Unauthorized Request/i;
// TORQUE's pbsnodes exits with 0 when the server refuses, and its qrerun with the status of the last job alone.
const COMPLAINT = /^(Error |qrerun: ).*/m;

export class Operator {
  private readonly client: PbsClient;

  constructor(
    private readonly run: RunCommand,
    private readonly helper: string | undefined,
  ) {
    this.client = new PbsClient(run);
  }

  /** Gives undefined when the change is made. */
  async attempt(change: Change, timeLeft: () => number): Promise<(Refusal & { byHelper?: true }) | undefined> {
    const result = await this.client.run(change.direct, timeLeft());
    const said = result.kind === "exited" ? result.stderr : "";
    const complaint = succeeded(result) ? COMPLAINT.exec(said)?.[0] : describeFailure(change.direct[0] ?? "", result);
    if (complaint === undefined) return undefined;
    if (!NOT_ALLOWED.test(complaint + said)) return { said, cause: oneLine(complaint) };

    const helped = await runHelper(this.run, this.helper, change.helper, timeLeft());
    if (helped.kind === "done") return undefined;
    if (helped.kind === "failed") return { ...helped, byHelper: true };
    return { said: "", cause: howToGainPrivilege(helped.cause, this.helper) };
  }
}
