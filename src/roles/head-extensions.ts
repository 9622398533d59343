// What features have added to a head: plugins, stored message types and routes.

import type { App } from "../api/app.ts";
import type { Envelope } from "../contracts/envelope.ts";
import type { TypeRegistry } from "../contracts/registry.ts";
import type { Coordinator } from "../plugins/coordinator.ts";
import type { Plugin } from "../plugins/plugin.ts";
import type { Config } from "./config.ts";
import type { HeadCore } from "./head-feature.ts";

export class HeadExtensions {
  readonly routes: ((api: App) => void)[] = [];
  private readonly makers: ((config: Config) => readonly Plugin[])[] = [];
  private readonly keepers = new Map<string, (envelope: Envelope) => Promise<void>>();
  private hosted: readonly Plugin[] = [];

  readonly hooks: Pick<HeadCore, "hostPlugins" | "keep" | "serve"> = {
    hostPlugins: (make) => void this.makers.push(make),
    serve: (routes) => void this.routes.push(routes),
    keep: (type, store) => {
      this.types.register(type);
      this.keepers.set(type.name, store as (envelope: Envelope) => Promise<void>);
    },
  };

  constructor(
    private readonly coordinator: Coordinator,
    private readonly types: TypeRegistry,
  ) {}

  /** Replaces the features' plugins with those for this configuration. If those cannot be made, the old stay. */
  host(config: Config): void {
    const wanted = this.makers.flatMap((make) => make(config));
    const twin = wanted.find(({ name }, index) => wanted.findIndex((other) => other.name === name) !== index);
    if (twin) throw new Error(`two plugins are called ${twin.name}`);
    for (const { name } of this.hosted) this.coordinator.remove(name);
    this.hosted = wanted;
    for (const plugin of wanted) this.coordinator.add(plugin);
  }

  /** Undefined for a type that no feature keeps. */
  store(envelope: Envelope): Promise<void> | undefined {
    return this.keepers.get(envelope.type)?.(envelope);
  }
}
