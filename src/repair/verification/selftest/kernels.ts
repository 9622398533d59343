// The work of one thread. `makeKernels` is sent to the thread as text, so it may use nothing from outside itself.

export interface Round {
  /** Operations or bytes a second. */
  readonly rate: number;
  /** How many results were not as they must be. */
  readonly wrong: number;
  /** The share of the round that the thread spent waiting for a CPU. The crew adds it. */
  readonly waited?: number;
}

export interface Kernels {
  /** Multiplies matrices that fit the first cache, and hashes the product, which must give `expected`. */
  compute(task: { ms: number; expected: number }): Round;
  /** Touches this thread's share of memory, which puts it on this thread's socket. */
  allocate(task: { bytes: number }): Round;
  /** STREAM's triad. */
  stream(task: { ms: number }): Round;
  /** Reads every element of the three arrays. */
  inspect(task: null): Round;
}

export function makeKernels(): Kernels {
  const SIDE = 32;
  const STRIDE = 1 << 16;
  const left = Float64Array.from({ length: SIDE * SIDE }, (_, index) => ((index * 7919) % 65_521) - 32_760);
  const right = Float64Array.from({ length: SIDE * SIDE }, (_, index) => ((index * 104_729) % 32_749) - 16_374);
  let arrays = { a: new Float64Array(0), b: new Float64Array(0), c: new Float64Array(0) };
  let next = 0;

  // Whole numbers below 2^53 throughout, so every machine must give the same bits.
  function hashOfProduct(x: Float64Array, y: Float64Array): number {
    let hash = 0;
    for (let row = 0; row < SIDE; row++) {
      for (let column = 0; column < SIDE; column++) {
        let sum = 0;
        for (let k = 0; k < SIDE; k++) sum += (x[row * SIDE + k] as number) * (y[k * SIDE + column] as number);
        hash = (Math.imul(hash, 16_777_619) + (sum | 0)) | 0;
      }
    }
    return hash;
  }

  function triad(a: Float64Array, b: Float64Array, c: Float64Array, from: number): void {
    for (let index = from; index < from + STRIDE; index++) a[index] = (b[index] as number) + 3 * (c[index] as number);
  }

  function repeat(ms: number, amount: number, isRight: () => boolean): Round {
    const start = performance.now();
    let times = 0;
    let wrong = 0;
    do {
      if (!isRight()) wrong++;
      times++;
    } while (performance.now() - start < ms);
    return { rate: (times * amount * 1000) / (performance.now() - start), wrong };
  }

  return {
    compute: ({ ms, expected }) => repeat(ms, 2 * SIDE ** 3, () => hashOfProduct(left, right) === expected),
    allocate({ bytes }) {
      const length = Math.max(1, Math.floor(bytes / 24 / STRIDE)) * STRIDE;
      const [a, b, c] = [new Float64Array(length), new Float64Array(length), new Float64Array(length)];
      for (let index = 0; index < length; index++) {
        // Thirds and sevenths use every bit of the mantissa.
        b[index] = index / 3;
        c[index] = -index / 7;
      }
      for (let from = 0; from < length; from += STRIDE) triad(a, b, c, from);
      arrays = { a, b, c };
      return { rate: 0, wrong: 0 };
    },
    stream: ({ ms }) =>
      repeat(ms, 24 * STRIDE, () => {
        triad(arrays.a, arrays.b, arrays.c, next);
        next = (next + STRIDE) % arrays.a.length;
        return true;
      }),
    inspect() {
      const { a, b, c } = arrays;
      let wrong = 0;
      for (let index = 0; index < a.length; index++) {
        const [third, seventh] = [index / 3, -index / 7];
        if (b[index] !== third || c[index] !== seventh || a[index] !== third + 3 * seventh) wrong++;
      }
      return { rate: 0, wrong };
    },
  };
}
