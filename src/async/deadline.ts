/** Does something by the earliest of the times that were asked for. */
export class Deadline {
  private timer: NodeJS.Timeout | undefined;
  private dueAt = Infinity;

  constructor(private readonly act: () => void) {}

  /** With 0 ms, it acts synchronously. */
  within(ms: number): void {
    if (ms === 0) return this.now();
    const dueAt = performance.now() + ms;
    if (dueAt >= this.dueAt) return;
    clearTimeout(this.timer);
    this.dueAt = dueAt;
    this.timer = setTimeout(() => this.now(), ms);
  }

  now(): void {
    clearTimeout(this.timer);
    this.dueAt = Infinity;
    this.act();
  }
}
