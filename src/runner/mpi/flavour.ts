// Chooses the MPI, and sets up its environment. The program's own library has the last word.

import { basename, join } from "node:path";
import { DroverError, InputError } from "../../base/errors.ts";
import type { MpiFlavour } from "../../contracts/job-spec.ts";
import {
  FLAVOUR_NAMES,
  flavourVariable,
  hasLauncher,
  type Installation,
  Installations,
  namedPrefix,
  parseFlavour,
} from "./installation.ts";
import { findProgram, type Linkage, linkageOf, wrappedLinkage } from "./program.ts";
import type { Environment, Setting } from "./request.ts";
import { loadModules } from "./shell.ts";
import { textIn, wordsIn } from "./variables.ts";

export interface Choice {
  /** Undefined if there is none. */
  readonly installation: Installation | undefined;
  /** Says which is lacking. */
  readonly lack: string;
  readonly env: Environment;
}

export class Flavours {
  private readonly installations = new Installations();
  private readonly activated = new Set<MpiFlavour>();

  /** `asked` is the user's word, as opposed to a default. */
  constructor(private readonly asked: MpiFlavour | undefined) {}

  /** Before the hooks, when the program may be missing or stale: so nothing is refused for its sake. */
  async chooseEarly(command: readonly string[], setting: Setting): Promise<Choice> {
    const path = findProgram(command[0] ?? "", setting);
    const linkage = path === undefined ? undefined : await linkageOf(path, setting).catch(() => undefined);
    return this.choose(this.asked ?? linkage?.flavour, setting, linkage);
  }

  /** For the program as it will run. */
  async settle(program: string, words: readonly string[], setting: Setting) {
    const own = await linkageOf(program, setting);
    if (own.flavour !== undefined && this.asked !== undefined && own.flavour !== this.asked) {
      throw new InputError(
        `${basename(program)} is built with ${FLAVOUR_NAMES[own.flavour]}, and ${FLAVOUR_NAMES[this.asked]}'s launcher ` +
          `would start each rank as a world of its own; ask for ${own.flavour}, or build it with ${FLAVOUR_NAMES[this.asked]}`,
      );
    }
    const hint = own.flavour === undefined ? await wrappedLinkage(words, setting) : own;
    const { installation, lack, env } = await this.choose(this.asked ?? hint?.flavour, setting, hint);
    if (installation === undefined) throw new DroverError(lack);
    // The flavour's modules may have supplied what was missing.
    const linkage = own.missing.length === 0 ? own : await linkageOf(program, { ...setting, env });
    if (linkage.missing.length > 0) {
      throw new DroverError(`${basename(program)} needs ${linkage.missing.join(", ")}, which this host does not have`);
    }
    return { installation, env, linkage };
  }

  private async choose(known: MpiFlavour | undefined, setting: Setting, linkage?: Linkage): Promise<Choice> {
    const flavour =
      known ??
      parseFlavour(textIn(setting.env, "MPI_DEFAULT_FLAVOUR"), "MPI_DEFAULT_FLAVOUR") ??
      (await this.installations.defaultFlavour(setting)) ??
      // Vendors' MPIs descend from MPICH.
      (hasLauncher(setting.env) ? "mpich" : undefined);
    if (flavour === undefined) {
      return { installation: undefined, lack: "neither Open MPI nor MPICH is on the PATH", env: setting.env };
    }
    const env = await this.activate(flavour, setting);
    const folder = linkage?.flavour === flavour ? linkage.libraryFolder : undefined;
    const installation = await this.installations.find(flavour, { ...setting, env }, folder);
    const stem = `MPI_${flavour.toUpperCase()}`;
    const lack = `${FLAVOUR_NAMES[flavour]} is not on the PATH; set ${stem}_PATH or ${stem}_MODULES`;
    return { installation, lack, env };
  }

  private async activate(flavour: MpiFlavour, setting: Setting): Promise<Environment> {
    const { env } = setting;
    if (this.activated.has(flavour)) return env;
    this.activated.add(flavour);
    const modules = flavourVariable(env, flavour, "MODULES");
    if (modules !== undefined) return (await loadModules(wordsIn(env, modules), setting)).env;
    const prefix = namedPrefix(env, flavour);
    if (prefix === undefined || /^\/usr\/?$/.test(prefix)) return env;
    const before = (folder: string, list?: string) => [join(prefix, folder), list].filter(Boolean).join(":");
    return {
      ...env,
      MPI_START_MPI_PREFIX: prefix,
      PATH: before("bin", env.PATH),
      LD_LIBRARY_PATH: before("lib", env.LD_LIBRARY_PATH),
    };
  }
}
