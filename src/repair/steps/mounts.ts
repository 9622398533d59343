// Mounts and remounts. Only children touch the file system, and nothing is unmounted that cannot be mounted again.

import { resolve } from "node:path";
import { DroverError, messageOf } from "../../base/errors.ts";
import { readFileIfPresent } from "../../base/files.ts";
import type { CheckedMount } from "../../contracts/step-site.ts";
import { type Attempt, needRoot, worked } from "./attempt.ts";

export interface MountTarget extends CheckedMount {
  readonly options: string | undefined;
}

const PROBE_MS = 3000;
const UNMOUNT_MS = 5000;
const NEEDED_TO_RUN = /^\/(usr|etc|var|run|dev|proc|sys|bin|sbin|lib|lib64)?$/;
// With any other, the head could give a user root's rights or have a program run.
const PLAIN_OPTION =
  /^(?!(suid|dev|defaults|r?bind|move)$)(\w+|\w+=[\d.]+[kmg%]?|(proto|sec|lookupcache|local_lock)=\w+)$/;
// On a file system without owners, such as that of /boot/efi, these give away every file.
const SETS_OWNERS = /^(uid|gid|[df]?mode|[udf]mask)=/;
const TRUST = "agent.commands: root in the node's own drover.yaml";

export async function mount(target: MountTarget, attempt: Attempt): Promise<string> {
  needRoot(`mount ${target.path}`);
  const { path, mounted } = attempt.site.mountAt(target.path);
  if (mounted) throw new DroverError(`${path} is mounted already`);
  await mounter(target, attempt)();
  return `mounted ${path}`;
}

/** One that answers is remounted in place. One that is stale or hangs is detached and mounted afresh. */
export async function remount(target: MountTarget, attempt: Attempt): Promise<string> {
  needRoot(`remount ${target.path}`);
  const { site } = attempt;
  const { path, mounted, automounted, mountsBelow } = site.mountAt(target.path);
  if (!mounted) return mount(target, attempt);
  if (await site.mountAnswers(path, Math.min(PROBE_MS, attempt.timeLeft() / 4))) {
    const options = ["remount", ...optionsOf(target, attempt)].join(",");
    // For a path in fstab, mount applies the options that are there.
    await attempt.run(["mount", "-o", options, "--target", path]);
    const stillReadOnly = mounted.readOnly && site.mountAt(path).mounted?.readOnly;
    return `remounted ${path} in place${stillReadOnly ? "; it is still read-only" : ""}`;
  }
  if (NEEDED_TO_RUN.test(path)) throw new DroverError(`${path} does not answer, but the system cannot run without it`);
  if (mountsBelow.length > 0) throw new DroverError(`${path} is left mounted: ${mountsBelow[0]} would go with it`);
  // Should it not mount again, the check would pass, and jobs would start without it.
  if (target.mayBeAbsent && !automounted) {
    throw new DroverError(`${path} is left mounted: the check would pass without it; give it a check that requires it`);
  }
  const mountAgain = mounter(target, attempt);
  await detach(path, attempt);
  try {
    await mountAgain();
  } catch (error) {
    throw new DroverError(`${path} did not answer and is now unmounted, but ${messageOf(error)}`);
  }
  return `${path} did not answer, so it was unmounted and mounted again`;
}

/** Neither way looks at the path or runs a helper, which would hang. The first also ends the calls that wait. */
async function detach(path: string, attempt: Attempt): Promise<void> {
  const umount = ["umount", "--no-canonicalize", "--internal-only"];
  const forced = await attempt.try([...umount, "--force", path], Math.min(UNMOUNT_MS, attempt.timeLeft() / 4));
  if (!worked(forced) && attempt.site.mountAt(path).mounted) await attempt.run([...umount, "--lazy", path]);
}

/** Throws if there is no way to mount it. */
function mounter(target: MountTarget, attempt: Attempt): () => Promise<void> {
  const { site } = attempt;
  const { path, automounted } = site.mountAt(target.path);
  const words = automounted ? undefined : mountWords(target, path, attempt);
  return async () => {
    if (words) await attempt.run(["mount", ...words]);
    else await site.mountAnswers(path, Math.min(attempt.timeLeft(), 10 * PROBE_MS));
    // With nofail in fstab, mount succeeds whatever happens.
    if (!site.mountAt(path).mounted) throw new DroverError(`${words ? "mount" : "the automounter"} did not mount it`);
  };
}

function mountWords(target: MountTarget, path: string, attempt: Attempt): string[] {
  const options = optionsOf(target, attempt).flatMap((option) => ["-o", option]);
  const listed = [target.path, path].find(isInFstab);
  if (listed !== undefined) return [...options, "--target", listed];
  const { source, type } = target;
  if (source === undefined) throw new DroverError(`${path} is not in /etc/fstab, and the check gives no source`);
  if (!attempt.site.trustsHead()) {
    throw new DroverError(`${path} is not in /etc/fstab, and to mount the check's source needs ${TRUST}`);
  }
  return [...options, ...(type === undefined ? [] : ["-t", type]), "--source", source, "--target", path];
}

function optionsOf({ options }: MountTarget, { site }: Attempt): string[] {
  if (options === undefined) return [];
  const risky = options.split(",").find((option) => !PLAIN_OPTION.test(option) || SETS_OWNERS.test(option));
  if (risky !== undefined && !site.trustsHead()) throw new DroverError(`the mount option ${risky} needs ${TRUST}`);
  return [options];
}

function isInFstab(path: string): boolean {
  const escaped = path.replace(/[ \t\n\\]/g, (blank) => `\\${blank.charCodeAt(0).toString(8).padStart(3, "0")}`);
  const targets = (readFileIfPresent("/etc/fstab") ?? "").matchAll(/^[ \t]*[^#\s]\S*[ \t]+(\/\S*)/gm);
  return [...targets].some(([, target = ""]) => resolve(target) === escaped);
}
