// The MPIs that a job would find at this site. The compute nodes are taken to have what the submit host has.

import { createHash } from "node:crypto";
import { join } from "node:path";
import * as z from "zod";
import { readFileIfPresent, writeFileAtomic } from "../../../base/files.ts";
import { MPI_FLAVOURS } from "../../../contracts/job-spec.ts";
import type { SiteHabits } from "../../../contracts/site-habits.ts";
import type { Environment } from "../../../runner/job-environment.ts";
import { Installations } from "../../../runner/mpi/installation.ts";
import { runSetup } from "../../../runner/setup.ts";
import { jobEnvironment } from "./environment.ts";
import { type Description, description } from "./protocol.ts";

type Mpis = Description["mpi"];

const DEADLINE_MS = 5000;
/** A site is read every few seconds while jobs wait, and loading modules can take as long. */
const KEPT_MS = 10 * 60_000;

const kept = z.object({ sum: z.string(), time: z.number(), mpi: description.shape.mpi });

/** `folder` keeps what the setup gives. An empty list lets a job of any flavour try the site. */
export async function findMpi({ setup = [], launcher }: SiteHabits, folder: string): Promise<Mpis> {
  const found = setup.length === 0 ? await installedIn(jobEnvironment()) : await afterSetup(setup, folder);
  if (launcher === undefined || /^mpi(run|exec)/.test(launcher[0]?.replace(/.*\//, "") ?? "")) return found;
  // A vendor's MPI has no mpiexec by which to find it.
  const names = MPI_FLAVOURS.map((flavour) => flavour.toUpperCase());
  return names.map((name) => found.find(({ flavour }) => flavour === name) ?? { flavour: name });
}

async function afterSetup(setup: readonly string[], folder: string): Promise<Mpis> {
  const path = join(folder, "setup-mpi.json");
  const sum = createHash("sha256").update(JSON.stringify(setup)).digest("hex");
  const earlier = readKept(path);
  if (earlier?.sum === sum && Math.abs(Date.now() - earlier.time) < KEPT_MS) return earlier.mpi;
  const place = { cwd: "/", env: jobEnvironment(), signal: AbortSignal.timeout(DEADLINE_MS) };
  // It may be written for the compute nodes alone.
  const mpi = await runSetup(setup, place).then(
    ({ env }) => installedIn(env),
    () => [],
  );
  try {
    writeFileAtomic(path, JSON.stringify({ sum, time: Date.now(), mpi }));
  } catch {
    // It is then found again.
  }
  return mpi;
}

function readKept(path: string): z.infer<typeof kept> | undefined {
  try {
    return kept.parse(JSON.parse(readFileIfPresent(path) ?? ""));
  } catch {
    return undefined;
  }
}

async function installedIn(env: Environment): Promise<Mpis> {
  const installations = new Installations();
  const stdio = ["ignore", "ignore", "ignore"] as const;
  const setting = { env, cwd: "/", stdio, signal: AbortSignal.timeout(DEADLINE_MS) };
  const found: Mpis = [];
  for (const flavour of MPI_FLAVOURS) {
    const launcher = (await installations.find(flavour, setting).catch(() => undefined))?.launcher;
    if (launcher)
      found.push({ flavour: flavour.toUpperCase(), version: launcher.kind === flavour ? launcher.version : undefined });
  }
  return found;
}
