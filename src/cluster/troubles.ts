import type { Activities } from '../activity.js';
import { hasCode, messageOf } from '../errors.js';

/** The background tasks of this process that have failed since they last succeeded. */
export class Troubles {
  private readonly messages = new Map<string, string>();

  constructor(private readonly activities: Activities) {}

  get all(): string[] {
    return [...this.messages].map(([task, message]) => `${task}: ${message}`);
  }

  has(task: string): boolean {
    return this.messages.has(task);
  }

  add(task: string, error: unknown): void {
    if (hasCode(error, 'closed')) return;
    this.messages.set(task, messageOf(error));
    this.activities.report({ type: 'trouble', task, message: messageOf(error) });
  }

  clear(task: string): void {
    this.messages.delete(task);
  }

  attempt(task: string, work: () => Promise<unknown>): Promise<void> {
    return work().then(
      () => this.clear(task),
      (error: unknown) => this.add(task, error),
    );
  }
}
