// A value that comes once, from somewhere else than where it is awaited. The first counts.

export class Latch<T> {
  set: (value: T) => void = () => {};
  readonly value = new Promise<T>((resolve) => {
    this.set = resolve;
  });
}
