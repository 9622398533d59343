// The series that a sensor gives, in its order. They seldom change, and most nodes have the same, so their names are
// made once, and each further round is only compared with them.

import type { Readings } from "../contracts/readings.ts";

type Values = Readonly<Record<string, number>>;

interface Place {
  readonly instance: string | undefined;
  readonly key: string;
}

const inUse = new Map<string, WeakRef<SeriesList>>();
const unused = new FinalizationRegistry<string>((signature) => {
  if (inUse.get(signature)?.deref() === undefined) inUse.delete(signature);
});

export class SeriesList {
  /** Whole names, such as `filesystem.used_bytes{/tmp}`. */
  readonly names: readonly string[];
  private readonly places: readonly Place[];
  private readonly positions: ReadonlyMap<string, number>;

  private constructor(series: readonly (readonly [string, Place])[]) {
    this.names = series.map(([name]) => name);
    this.places = series.map(([, place]) => place);
    this.positions = new Map(this.names.map((name, position) => [name, position]));
  }

  /** The first `limit` series of a round, and their values. The same series give the same list while it is in use. */
  static read(group: string, readings: Readings, limit: number): { list: SeriesList; values: number[] } {
    const places = new Map<string, Place>();
    for (const key of Object.keys(readings.values ?? {})) places.set(`${group}.${key}`, { instance: undefined, key });
    for (const [instance, values] of Object.entries(readings.instances ?? {})) {
      for (const key of Object.keys(values)) places.set(`${group}.${key}{${instance}}`, { instance, key });
    }
    const series = [...places].slice(0, limit);
    const signature = JSON.stringify(series);
    let list = inUse.get(signature)?.deref();
    if (!list) {
      list = new SeriesList(series);
      inUse.set(signature, new WeakRef(list));
      unused.register(list, signature);
    }
    return { list, values: list.places.map((place) => valueAt(readings, place)) };
  }

  /** Undefined unless the round has just these series. */
  valuesOf({ values, instances }: Readings): number[] | undefined {
    const found: number[] = [];
    if (values && !this.collect(values, undefined, found)) return undefined;
    for (const instance in instances) {
      if (!this.collect(instances[instance] as Values, instance, found)) return undefined;
    }
    return found.length === this.places.length ? found : undefined;
  }

  positionOf(name: string): number | undefined {
    return this.positions.get(name);
  }

  byName(values: ArrayLike<number>): Record<string, number> {
    return Object.fromEntries(this.names.map((name, position) => [name, values[position] as number]));
  }

  private collect(values: Values, instance: string | undefined, found: number[]): boolean {
    for (const key in values) {
      const place = this.places[found.length];
      if (place?.key !== key || place.instance !== instance) return false;
      found.push(values[key] as number);
    }
    return true;
  }
}

function valueAt({ values, instances }: Readings, { instance, key }: Place): number {
  return (instance === undefined ? values : instances?.[instance])?.[key] as number;
}
