// Errors that are written for people: the command line prints their message alone.

/** Something could not be done. Exit status 1. */
export class DroverError extends Error {}

/** What the user gave is wrong. Exit status 2. */
export class InputError extends DroverError {}

/** What the user named does not exist. */
export class NotFoundError extends InputError {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The system's code for an error, such as ENOENT. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}
