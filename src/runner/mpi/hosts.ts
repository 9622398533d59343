// Makes the hosts ready for the program: sees what each has, copies what it lacks, and undoes that afterwards.

import { randomBytes } from "node:crypto";
import { mkdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { codeOf, DroverError } from "../../base/errors.ts";
import { compressHostlist } from "../../base/hostlist.ts";
import { shellQuote } from "../../base/shell-words.ts";
import { plural } from "../../base/text.ts";
import { formatSize } from "../../base/units.ts";
import { removeTree } from "../remove-tree.ts";
import { buildFinalizeFix, buildWorldProbe, hangsInFinalize, worldIsInDoubt } from "./aids.ts";
import { isThisHost, total } from "./allocation.ts";
import { Copies, MARK_PREFIX } from "./copies.ts";
import { execScript, type LaunchPlan } from "./launcher.ts";
import { type Linkage, linkageOf } from "./program.ts";
import type { Setting } from "./request.ts";
import type { Span } from "./span.ts";
import type { Stages } from "./stages.ts";
import { checkWorld, type Survey, surveyHosts } from "./trial.ts";
import { switchIn } from "./variables.ts";

const NAMES_SHOWN = 5;

export class Hosts {
  /** Where ranks were seen to start. */
  survey: Survey | undefined;
  private readonly others: readonly string[];
  private readonly markName = `${MARK_PREFIX}${randomBytes(6).toString("hex")}`;
  private readonly copies: Copies;
  /** The mark, which also holds what is built for the ranks. Undefined if it is not needed, or cannot be made. */
  private mark: string | undefined;
  private programCopy: string | undefined;
  private finalizeFix: string | undefined;
  private worldProbe: string | undefined;

  constructor(
    private readonly plan: LaunchPlan,
    private readonly setting: Setting,
    private readonly program: string,
    private readonly linkage: Linkage,
    private readonly span?: Span,
  ) {
    this.others = [...plan.geometry.ranks.keys()].filter((host) => !isThisHost(host));
    this.copies = new Copies({ scheduler: plan.allocation.scheduler, setting }, setting.cwd, this.markName);
  }

  async distribute(stages: Stages): Promise<void> {
    const { cwd, env } = this.setting;
    if (this.others.length === 0) return stages.end("skipped", "all ranks are on this host");
    this.mark = makeIfWritable(join(cwd, this.markName));
    const survey = await this.look();
    await this.buildAids();
    const isShared = survey.allSeeFolder || switchIn(env, "MPI_START_SHARED_FS") === true;
    const done: string[] = [];
    if (!isShared && this.mark === undefined && survey.ranks.size > 0) {
      throw new DroverError(`${cwd} is not on every host, and cannot be copied since it is not writable`);
    }
    if (!isShared && this.mark !== undefined) {
      const bytes = await this.copies.sendFolder(this.others);
      const { hosts } = this.copies;
      if (hosts.length > 0) done.push(`copied ${cwd} (${formatSize(bytes)}) to ${compressHostlist(hosts)}`);
    }
    const isCopied = done.length > 0;
    // What lies in the folder may be a link to somewhere else, so the hosts are asked again.
    const { withoutProgram, programSizes } = isCopied && survey.withoutProgram.length > 0 ? await this.look() : survey;
    if (withoutProgram.length > 0) {
      this.programCopy = await this.copies.sendProgram(this.program, this.others);
      done.push(`copied ${this.program} to ${compressHostlist(withoutProgram)}`);
    }
    if (programSizes.size > 1 && !(isCopied && this.program.startsWith(`${cwd}/`))) {
      stages.warn(`${this.program} differs between the hosts`);
    }
    stages.end(done.length > 0 ? "ok" : "skipped", done.join("; ") || `${cwd} is shared`);
  }

  /** The last checks, and then the script that starts a rank. */
  async rankScript(words: readonly string[], stages: Stages): Promise<string> {
    const { installation, geometry } = this.plan;
    if (this.survey === undefined) {
      await this.look();
      await this.buildAids();
    }
    if (this.worldProbe !== undefined)
      await checkWorld(this.plan, this.setting, this.withFix(execScript([this.worldProbe])));
    else if (this.needsProbe)
      stages.warn(`no mpicc here can check that ${basename(installation.launcher.argv[0])} makes one world`);
    if (this.needsFix && this.finalizeFix === undefined) {
      stages.warn("this MPICH can hang in MPI_Finalize, and the remedy needs cc and a writable folder");
    }
    const used = this.survey?.ranks.size ?? 0;
    if (used > 0 && used < geometry.ranks.size)
      stages.warn(`the launcher uses ${used} of ${geometry.ranks.size} hosts`);
    const run = execScript([this.program, ...words]);
    if (this.programCopy === undefined) return this.withFix(run);
    return this.withFix(`[ -x ${shellQuote(this.program)} ] || ${execScript([this.programCopy, ...words])}; ${run}`);
  }

  async collect(stages: Stages): Promise<void> {
    const { hosts } = this.copies;
    if (hosts.length === 0) return stages.end("skipped", "no host has a copy of the folder");
    const { files, renamed } = await this.copies.collect();
    if (renamed.length > 0) {
      const more = renamed.length > NAMES_SHOWN ? ` and ${renamed.length - NAMES_SHOWN} more` : "";
      stages.warn(
        `several hosts wrote the same name, so some are kept as ${renamed.slice(0, NAMES_SHOWN).join(", ")}${more}`,
      );
    }
    stages.end("ok", `${plural(files, "file")} from ${compressHostlist(hosts)}`);
  }

  /** `holdsResults`: the program has run, and its files have not been collected. */
  async cleanUp(holdsResults: boolean): Promise<void> {
    try {
      // The failure that led here is the one to tell.
      if (holdsResults) await this.copies.rescue().catch(() => {});
      if (switchIn(this.setting.env, "MPI_START_DISABLE_CLEANUP")) this.copies.abandon();
      await this.copies.remove();
    } finally {
      if (this.mark !== undefined) removeTree(this.mark);
    }
  }

  private get needsProbe(): boolean {
    return total(this.plan.geometry.ranks) > 1 && worldIsInDoubt(this.plan.installation, this.linkage);
  }

  private get needsFix(): boolean {
    const isWanted = switchIn(this.setting.env, "DROVER_MPI_FINALIZE_FIX") !== false;
    const crossesHosts = this.plan.geometry.ranks.size > 1 || this.span !== undefined;
    return isWanted && crossesHosts && hangsInFinalize(this.plan.installation, this.linkage);
  }

  private async look(): Promise<Survey> {
    const question = [this.plan, this.setting, this.mark ?? this.setting.cwd, this.program] as const;
    this.survey = await (this.span?.survey(...question) ?? surveyHosts(...question));
    return this.survey;
  }

  private async buildAids(): Promise<void> {
    const folder = this.others.length === 0 ? this.plan.scratch : this.mark;
    if (folder === undefined) return;
    if (this.needsProbe) this.worldProbe = await this.buildProbe(folder);
    if (this.needsFix && !/[:;]/.test(folder)) this.finalizeFix = await buildFinalizeFix(folder, this.setting);
  }

  /** Beside a vendor's MPI, the `mpicc` on the PATH may be another's, whose world says nothing of the program's. */
  private async buildProbe(folder: string): Promise<string | undefined> {
    const { installation } = this.plan;
    const probe = await buildWorldProbe(installation, folder, this.setting);
    if (probe === undefined) return undefined;
    const { flavour = installation.flavour } = await linkageOf(probe, this.setting);
    return flavour === installation.flavour ? probe : undefined;
  }

  private withFix(script: string): string {
    if (this.finalizeFix === undefined) return script;
    // LD_PRELOAD cannot hold a space, but the search path can.
    const hasSpace = /\s/.test(this.finalizeFix);
    const preload = prepend("LD_PRELOAD", hasSpace ? basename(this.finalizeFix) : this.finalizeFix);
    return `${hasSpace ? prepend("LD_LIBRARY_PATH", dirname(this.finalizeFix)) : ""}${preload}${script}`;
  }
}

function prepend(variable: string, entry: string): string {
  return `export ${variable}=${shellQuote(entry)}"\${${variable}:+:$${variable}}"; `;
}

function makeIfWritable(path: string): string | undefined {
  try {
    mkdirSync(path, { mode: 0o700 });
    return path;
  } catch (error) {
    if (["EACCES", "EROFS", "EPERM"].includes(codeOf(error) ?? "")) return undefined;
    throw error;
  }
}
