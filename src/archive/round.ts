// What one sensor read on one node at one time, in the form that the head's keepers of numbers share.

export interface Round {
  /** HEAD for what belongs to no node. */
  readonly node: string;
  /** The sensor, such as `memory`. */
  readonly group: string;
  /** Milliseconds since 1970, on the sender's clock. */
  readonly time: number;
  /**
   * Whole names of series, such as `filesystem.used_bytes{/tmp}`. The same array comes again for as long as the sensor
   * gives the same series, so what depends on the names alone can be kept by its identity.
   */
  readonly names: readonly string[];
  /** One for each name. */
  readonly values: ArrayLike<number>;
  /** It waited in a spool or in the bus. */
  readonly replayed: boolean;
  /** What a slow sensor says of its pace; 0 for others. */
  readonly everyMs: number;
  /** The sensor has other series too, which were measured at other times. */
  readonly partial?: boolean;
}
