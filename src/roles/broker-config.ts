// The configuration of a broker that runs on demand. Nobody knows it well enough to send it SIGHUP, so it watches the file.

import { existsSync, statSync } from "node:fs";
import { findConfigFile } from "../base/home.ts";
import { chosenConfig } from "./broker-home.ts";
import { type Config, loadConfig } from "./config.ts";

export class WatchedConfig {
  private stamp: string;
  private config: Config;
  private fault: unknown;

  /** `given` is the broker's own --config. Without one, it is that of the command that last sent jobs. */
  constructor(
    private readonly home: string,
    private readonly given: string | undefined,
  ) {
    this.stamp = this.takeStamp();
    this.config = loadConfig(home, this.choice());
  }

  /** The last that was right. */
  get current(): Config {
    return this.config;
  }

  /** True if there is a new one. Throws for as long as the file is wrong. */
  refresh(): boolean {
    const stamp = this.takeStamp();
    if (stamp === this.stamp) {
      if (this.fault) throw this.fault;
      return false;
    }
    this.stamp = stamp;
    try {
      this.config = loadConfig(this.home, this.choice());
      this.fault = undefined;
      return true;
    } catch (error) {
      this.fault = error;
      throw error;
    }
  }

  private choice(): string | undefined {
    const chosen = chosenConfig(this.home);
    // A file that has been deleted since must not keep anyone from their jobs.
    return this.given ?? (chosen !== undefined && existsSync(chosen) ? chosen : undefined);
  }

  private takeStamp(): string {
    const path = findConfigFile(this.home, this.choice());
    const file = path === undefined ? undefined : statSync(path, { throwIfNoEntry: false });
    return JSON.stringify([path, file?.ino, file?.size, file?.ctimeMs]);
  }
}
