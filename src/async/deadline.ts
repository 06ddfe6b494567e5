/** Does something by the earliest of the times that were asked for. */
export class Deadline {
  private timer: NodeJS.Timeout | undefined;
  private dueAt = Infinity;

  constructor(private readonly act: () => void) {}

  /** With no time to spare, it acts before it returns. */
  within(ms: number): void {
    const dueAt = performance.now() + ms;
    if (ms > 0 && dueAt >= this.dueAt) return;
    clearTimeout(this.timer);
    this.dueAt = ms > 0 ? dueAt : Infinity;
    if (ms > 0) this.timer = setTimeout(() => this.within(0), ms);
    else this.act();
  }
}
