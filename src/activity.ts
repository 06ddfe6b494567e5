import { Subject } from 'rxjs';
import { messageOf, type ErrorCode } from './errors.js';

/** What an app does, as it happens. Logs and metrics are made from these; the library itself prints nothing. */
export type Activity =
  | { readonly type: 'command'; readonly name: string; readonly outcome: 'ok' | ErrorCode; readonly ms: number }
  | { readonly type: 'batch'; readonly projection: string; readonly events: number; readonly ms: number }
  /** One try at an event or a timer. After `failed` there is another, and after `parked` none. */
  | {
      readonly type: 'reaction';
      readonly reaction: string;
      readonly outcome: 'ok' | 'failed' | 'parked';
      readonly ms: number;
      readonly stream: string;
      readonly message?: string;
    }
  | { readonly type: 'halted'; readonly projection: string; readonly message: string }
  | {
      readonly type: 'rebuild';
      readonly projection: string;
      readonly generation: number;
      readonly phase: 'started' | 'serving' | 'abandoned';
    }
  | { readonly type: 'repaired'; readonly projection: string; readonly differences: number }
  | { readonly type: 'duplicate'; readonly aggregate: string; readonly rule: string; readonly streams: string[] }
  /** Background work failed, and will be tried again. */
  | { readonly type: 'trouble'; readonly task: string; readonly message: string };

/** Where the parts of an app say what they do. */
export class Activities {
  private readonly reported = new Subject<Activity>();
  readonly all = this.reported.asObservable();
  /** Set once the user's listener has failed, which must not end the process or the work that it was told of. */
  problem: string | undefined;

  constructor(private readonly listener: (activity: Activity) => unknown) {}

  report(activity: Activity): void {
    try {
      const result = this.listener(activity);
      if (result instanceof Promise) result.catch(this.note);
    } catch (error) {
      this.note(error);
    }
    this.reported.next(activity);
  }

  private readonly note = (error: unknown): void => {
    this.problem = `"onActivity" has failed in this process: ${messageOf(error)}`;
  };
}
