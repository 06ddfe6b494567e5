/** Runs the tasks of each key one after another, and those of different keys side by side. */
export class Turns {
  private readonly lastOf = new Map<string, Promise<unknown>>();

  async take<Result>(key: string, task: () => Promise<Result>): Promise<Result> {
    const turn = this.lastOf.get(key)?.then(task, task) ?? task();
    this.lastOf.set(key, turn);
    try {
      return await turn;
    } finally {
      if (this.lastOf.get(key) === turn) this.lastOf.delete(key);
    }
  }
}
