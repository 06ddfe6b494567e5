/** Puts work off until its result is first needed, and keeps that. */
export function once<Result>(work: () => Result): () => Result {
  let result: Result | undefined;
  return () => (result ??= work());
}
