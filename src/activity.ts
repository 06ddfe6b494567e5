import type { ErrorCode } from './errors.js';

/** What an app does, as it happens. Logs and metrics are made from these; the library itself prints nothing. */
export type Activity =
  | { readonly type: 'command'; readonly name: string; readonly outcome: 'ok' | ErrorCode; readonly ms: number }
  | { readonly type: 'batch'; readonly projection: string; readonly events: number; readonly ms: number }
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

export type Report = (activity: Activity) => void;
