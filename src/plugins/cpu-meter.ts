// Charges plugins for the CPU time of their calls. What a call sets off before it returns is charged to it.

export interface Account {
  cpuMicros: number;
  frequentCalls: number;
}

const CALLS_MEASURED_EACH = 1000;
// A prime, so as not to keep step with the kinds of message in a round.
const MEASURED_ONE_IN = 61;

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
    return this.charging ? work() : this.measure(account, work, 1);
  }

  /** For calls that can come by the thousand, and cost less than measuring them: after the first, a sample is taken. */
  chargeFrequent<Result>(account: Account, work: () => Result): Result {
    if (this.charging) return work();
    if (++account.frequentCalls <= CALLS_MEASURED_EACH) return this.measure(account, work, 1);
    return this.measure(account, work, account.frequentCalls % MEASURED_ONE_IN === 0 ? MEASURED_ONE_IN : 0);
  }

  /** The call stands for so many `calls`. */
  private measure<Result>(account: Account, work: () => Result, calls: number): Result {
    const before = this.inRow || calls === 0 ? this.last : this.read();
    this.charging = true;
    try {
      return work();
    } finally {
      this.charging = false;
      if (calls > 0) this.last = this.read();
      account.cpuMicros += calls * (this.last - before);
    }
  }
}
