// An agent's external plugins. Their code is loaded only once a node is given one.

import { messageOf } from "../base/errors.ts";
import type { NodeSettings } from "../contracts/requests.ts";
import type { HostOptions, PluginHost } from "../fleet/plugins/host.ts";
import type { Config } from "./config.ts";

export interface NodePluginsOptions extends Omit<HostOptions, "permit"> {
  readonly stateDir: string;
  /** The node's own. */
  config(): Pick<Config, "agent">;
}

export class NodePlugins {
  private host: Promise<PluginHost> | undefined;

  constructor(private readonly options: NodePluginsOptions) {}

  apply({ site = "", intervalMs, plugins = [], tuning = {} }: NodeSettings): void {
    if (plugins.length > 0) this.host ??= this.load();
    this.tell((host) => host.apply({ site, intervalMs, plugins, tuning }));
  }

  /** To be called when the node's own configuration has been read again. */
  reload(): void {
    this.tell((host) => host.apply());
  }

  report(): void {
    this.tell((host) => host.report());
  }

  async close(): Promise<void> {
    await (await this.host)?.close();
  }

  private tell(work: (host: PluginHost) => unknown): void {
    this.host?.then(work).catch((error: unknown) => this.options.log.error(`plugins cannot run: ${messageOf(error)}`));
  }

  private async load(): Promise<PluginHost> {
    const { PluginHost } = await import("../fleet/plugins/host.ts");
    const { nodePermit } = await import("./plugin-permit.ts");
    const { config, stateDir } = this.options;
    return new PluginHost({ ...this.options, permit: async () => nodePermit(config(), stateDir) });
  }
}
