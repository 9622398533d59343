// The results of a function of names. Names come from outside, so only so many are kept.

const MAX_KEPT = 1000;

export class Memo<Result> {
  private readonly results = new Map<string, Result>();

  /** Where it gives undefined, it is asked again each time. */
  constructor(private readonly compute: (name: string) => Result) {}

  of(name: string): Result {
    const known = this.results.get(name);
    if (known !== undefined) return known;
    const result = this.compute(name);
    if (this.results.size >= MAX_KEPT) this.forget();
    this.results.set(name, result);
    return result;
  }

  forget(): void {
    this.results.clear();
  }
}
