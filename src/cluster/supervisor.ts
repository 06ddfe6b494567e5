import type { Subscription } from 'rxjs';
import type { View } from './member.js';
import type { Membership } from './membership.js';
import type { Troubles } from './troubles.js';

export interface Task {
  /** One of each name runs at a time. The status shows its failure under this name. */
  readonly name: string;
  /** Whether it is stopped once a view no longer calls for it. Otherwise it runs to its end. */
  readonly isRevocable?: boolean;
  readonly run: (signal: AbortSignal) => Promise<unknown>;
}

/** A kind of background work. */
export interface Duty {
  /** What this process should be doing, given the view. */
  tasksFor(view: View): readonly Task[];
}

/** The one place where views become background work. A task that fails is started again by the next view. */
export class Supervisor {
  private readonly running = new Map<string, { task: Task; stop: AbortController; done: Promise<void> }>();
  private readonly failed = new Set<string>();
  private subscription: Subscription | undefined;

  constructor(
    private readonly membership: Membership,
    private readonly troubles: Troubles,
  ) {}

  start(duties: readonly Duty[]): void {
    this.subscription = this.membership.views.subscribe((view) => {
      const wanted = new Map(duties.flatMap((duty) => duty.tasksFor(view)).map((task) => [task.name, task]));
      for (const [name, { task, stop }] of this.running) if (task.isRevocable && !wanted.has(name)) stop.abort();
      for (const name of this.failed) if (!wanted.has(name) && this.failed.delete(name)) this.troubles.clear(name);
      for (const task of wanted.values()) if (!this.running.has(task.name)) this.run(task);
    });
  }

  async untilDone(name: string): Promise<void> {
    await this.running.get(name)?.done;
  }

  async stop(): Promise<void> {
    this.subscription?.unsubscribe();
    for (const { stop } of this.running.values()) stop.abort();
    await Promise.all([...this.running.values()].map(({ done }) => done));
  }

  private run(task: Task): void {
    const stop = new AbortController();
    const work = (): Promise<unknown> =>
      this.membership
        .during(() => task.run(stop.signal))
        .catch((error: unknown) => {
          if (stop.signal.aborted) return;
          this.failed.add(task.name);
          throw error;
        });
    const done = this.troubles.attempt(task.name, work).finally(() => this.running.delete(task.name));
    this.running.set(task.name, { task, stop, done });
  }
}
