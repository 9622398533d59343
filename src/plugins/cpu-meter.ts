// Charges plugins for the CPU time of their calls. What a call sets off before it returns is charged to it.

export interface Account {
  cpuMicros: number;
}

export function processCpuMicros(): number {
  const { user, system } = process.cpuUsage();
  return user + system;
}

export class CpuMeter {
  private charging = false;
  /** In a row of calls, the reading after one serves as the reading before the next. That halves the system calls. */
  private inRow = false;
  private last = 0;

  constructor(private readonly read: () => number = processCpuMicros) {}

  beginRow(): void {
    this.inRow = true;
    this.last = this.read();
  }

  endRow(): void {
    this.inRow = false;
  }

  charge<Result>(account: Account, work: () => Result): Result {
    if (this.charging) return work();
    const before = this.inRow ? this.last : this.read();
    this.charging = true;
    try {
      return work();
    } finally {
      this.charging = false;
      this.last = this.read();
      account.cpuMicros += this.last - before;
    }
  }
}
