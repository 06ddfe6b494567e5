import { Subject } from 'rxjs';

/** The time that commands and timers see in a test. Given a start it stands still; otherwise it runs with the real one. */
export class TestClock {
  readonly moved = new Subject<void>();
  private aheadMs = 0;

  constructor(private readonly start?: number) {}

  now(): number {
    return (this.start ?? Date.now()) + this.aheadMs;
  }

  advance(ms: number): void {
    this.aheadMs += ms;
    this.moved.next();
  }
}
