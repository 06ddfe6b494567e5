import type { Observable, Subscription } from 'rxjs';

/** Lets a loop sleep until something happens, without missing what happened while it was awake. */
export class Alarm {
  private hasRung = false;
  private wake: (() => void) | undefined;
  private readonly subscription: Subscription;
  private readonly ring = (): void => {
    this.hasRung = true;
    this.wake?.();
  };

  constructor(
    source: Observable<unknown>,
    private readonly signal?: AbortSignal,
  ) {
    this.subscription = source.subscribe(this.ring);
    signal?.addEventListener('abort', this.ring);
  }

  /** Ends when the source has emitted since the last sleep, when the signal aborts, or after `longest` ms. */
  async sleep(longest: number): Promise<void> {
    if (!this.hasRung && !this.signal?.aborted) {
      let timer: NodeJS.Timeout | undefined;
      await new Promise<void>((resolve) => (timer = setTimeout((this.wake = resolve), longest)));
      clearTimeout(timer);
    }
    this.hasRung = false;
  }

  stop(): void {
    this.subscription.unsubscribe();
    this.signal?.removeEventListener('abort', this.ring);
  }
}
