/** `Promise.all`, except that a failure leaves none of the other tasks running. */
export async function allFinished(tasks: readonly Promise<unknown>[]): Promise<void> {
  for (const outcome of await Promise.allSettled(tasks)) if (outcome.status === 'rejected') throw outcome.reason;
}
