// What `startMpi` is asked, and what it answers.

import { DroverError } from "../../base/errors.ts";
import type { MPI_STAGES, StageOutcome } from "../../contracts/attempt.ts";
import type { MpiFlavour, Resources } from "../../contracts/job-spec.ts";

export type MpiStage = (typeof MPI_STAGES)[number];
export type Environment = Readonly<Record<string, string | undefined>>;
/** An open file, or nothing. */
export type Stream = number | "ignore";

/** What an interactive job asks of its launch. */
export interface RankConsole {
  readonly isTagged: boolean;
  /** False in an image, where a library of the host may not load. */
  readonly mayPreload: boolean;
  /** Opens the job's standard input, on this host. */
  readonly inputPath: string | undefined;
}

export interface MpiRequest {
  /** The program and its arguments. Empty: I2G_MPI_APPLICATION and I2G_MPI_APPLICATION_ARGS give them. */
  readonly command: readonly string[];
  /** Default: I2G_MPI_TYPE, else whichever fits the program. */
  readonly flavour?: MpiFlavour;
  readonly cwd: string;
  /** With the scheduler's variables, and any of mpi-start's. */
  readonly env: Environment;
  readonly stdio: readonly [Stream, Stream, Stream];
  /** What a Drover job asked for. Default: a rank for each slot of the allocation. */
  readonly resources?: Pick<Resources, "cpus" | "wholeNodes">;
  readonly console?: RankConsole;
  /** Called as a stage begins, and again as it ends. A later outcome of a stage replaces the earlier. */
  readonly onStage?: (outcome: StageOutcome) => void;
  /** The program starts only after this has returned. */
  readonly beforeLaunch?: () => void | Promise<void>;
  /** Told of each command before it runs. */
  readonly onCommand?: (argv: readonly string[]) => void;
  /** Ends the hook or the launcher that is running. */
  readonly signal?: AbortSignal;
}

export type MpiResult =
  /** The program's own result. */
  | { readonly kind: "exited"; readonly exitCode: number }
  | {
      readonly kind: "failed";
      readonly stage: MpiStage;
      readonly reason: string;
      /** Whether the program may have started. */
      readonly launched: boolean;
      /** What `drover mpi start` exits with. */
      readonly status: number;
    };

/** Where, and for how long, a command may run. */
export type Setting = Pick<MpiRequest, "cwd" | "env" | "stdio" | "signal" | "onCommand">;

/** A failure with an exit status of its own, such as a hook's. */
export class StatusError extends DroverError {
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}
