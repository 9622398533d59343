// The program and its arguments, which hooks see and may change as two of mpi-start's variables.

import { findProgram } from "./program.ts";
import type { Environment, Setting } from "./request.ts";
import { joinWords, textIn, wordsIn } from "./variables.ts";

/** Without arguments, those in the variable stand. */
export function commandVariables([name, ...words]: readonly string[]): Environment {
  return { I2G_MPI_APPLICATION: name, ...(words.length > 0 && { I2G_MPI_APPLICATION_ARGS: joinWords(words) }) };
}

/** The words exactly as they were `given`, unless their variables have been changed. Empty if there is no program. */
export function commandIn(setting: Setting, given: readonly string[]): string[] {
  const { env } = setting;
  const original = commandVariables(given);
  const name = textIn(env, "I2G_MPI_APPLICATION");
  if (name === undefined) return [];
  // The variable may hold arguments too, or a path with spaces.
  const isOneWord = name === original.I2G_MPI_APPLICATION || findProgram(name, setting) !== undefined;
  const areUnchanged = given.length > 1 && env.I2G_MPI_APPLICATION_ARGS === original.I2G_MPI_APPLICATION_ARGS;
  return [
    ...(isOneWord ? [name] : wordsIn(env, "I2G_MPI_APPLICATION")),
    ...(areUnchanged ? given.slice(1) : wordsIn(env, "I2G_MPI_APPLICATION_ARGS")),
  ];
}
