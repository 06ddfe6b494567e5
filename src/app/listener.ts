import type { Activity } from '../activity.js';
import { messageOf } from '../errors.js';

/** The user's `onActivity`. Its failure must not end the process, nor the work that it was told of. */
export class Listener {
  problem: string | undefined;

  constructor(private readonly onActivity: (activity: Activity) => unknown) {}

  readonly hear = (activity: Activity): void => {
    try {
      const result = this.onActivity(activity);
      if (result instanceof Promise) result.catch(this.note);
    } catch (error) {
      this.note(error);
    }
  };

  private readonly note = (error: unknown): void => {
    this.problem = `"onActivity" has failed in this process: ${messageOf(error)}`;
  };
}
