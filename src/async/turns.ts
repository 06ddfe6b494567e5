/** Runs tasks that share a key one after another, and the others side by side. */
export class Turns {
  private readonly lastOf = new Map<string, Promise<unknown>>();

  async take<Result>(keys: readonly string[], task: () => Promise<Result>): Promise<Result> {
    const earlier = keys.map((key) => this.lastOf.get(key)).filter((turn) => turn !== undefined);
    const turn = earlier.length > 0 ? Promise.allSettled(earlier).then(task) : task();
    for (const key of keys) this.lastOf.set(key, turn);
    try {
      return await turn;
    } finally {
      for (const key of keys) if (this.lastOf.get(key) === turn) this.lastOf.delete(key);
    }
  }
}
