// What `startMpi` leaves to runner/span when its allocation is one part of a job over several sites.

import type { LaunchCommand, LaunchPlan } from "./launcher.ts";
import type { MpiRequest, Setting } from "./request.ts";
import type { Survey } from "./trial.ts";

/** A site's launcher ends at its border, and each part would take the total for its own. */
export const NOT_OVER_SITES = { DROVER_MPI_LAUNCHER: undefined, I2G_MPI_NP: undefined };

export type SpanRequest = MpiRequest & { readonly span?: Span };

export interface Span {
  /** Like `surveyHosts`. It comes before `launch`. */
  survey(plan: LaunchPlan, setting: Setting, mark: string, program: string): Promise<Survey>;
  /** Gives the exit status of the whole world. */
  launch(launch: SpanLaunch): Promise<number>;
  /** For a job that could span no set of sites. */
  refuse(reason: string): never;
}

export interface SpanLaunch {
  readonly plan: LaunchPlan;
  readonly setting: Setting;
  /** Starts one rank of this part. */
  readonly script: string;
  /** No rank starts before this has returned. */
  begin(): Promise<void>;
  /** With the program's streams. */
  runLauncher(command: LaunchCommand): Promise<number>;
  onProgress(message: string): void;
}
