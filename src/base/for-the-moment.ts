// Shares a costly answer among all who ask before the running code next waits, so it is never out of date for long.

export function forTheMoment<T extends object>(compute: () => T): () => T {
  let answer: T | undefined;
  return () => {
    if (answer === undefined) {
      answer = compute();
      queueMicrotask(() => (answer = undefined));
    }
    return answer;
  };
}
