import type { Observable } from 'rxjs';
import type { Activity } from '../activity.js';
import { withoutCredentials } from '../errors.js';

type Level = 'debug' | 'info' | 'warn' | 'error';

/** The part of a pino logger that is used. */
export type Logger = Readonly<Record<Level, (fields: object, message: string) => void>>;

const REACTION_LINES: Record<'ok' | 'failed' | 'parked', [Level, string]> = {
  ok: ['debug', 'A reaction ran'],
  failed: ['warn', 'A reaction failed, and will be tried again'],
  parked: ['error', 'A reaction failed, and its stream is parked'],
};

const REBUILD_MESSAGES = {
  started: 'A rebuild started',
  serving: 'A rebuilt projection serves',
  abandoned: 'A rebuild was abandoned',
};

/** Logs what the app does, until the function that it returns is called. Routine work is at `debug`. */
export function logActivity(app: { readonly activity: Observable<Activity> }, logger: Logger): () => void {
  const subscription = app.activity.subscribe((activity) => {
    const [level, message] = describe(activity);
    const cause = 'message' in activity && activity.message;
    logger[level](cause ? { ...activity, message: withoutCredentials(cause) } : activity, message);
  });
  return () => subscription.unsubscribe();
}

function describe(activity: Activity): [Level, string] {
  switch (activity.type) {
    case 'command':
      return ['debug', 'A command ran'];
    case 'batch':
      return ['debug', 'A batch was committed'];
    case 'reaction':
      return REACTION_LINES[activity.outcome];
    case 'rebuild':
      return [activity.phase === 'abandoned' ? 'warn' : 'info', REBUILD_MESSAGES[activity.phase]];
    case 'repaired':
      return ['warn', 'Differences were repaired'];
    case 'duplicate':
      return ['warn', 'Several streams hold one unique key'];
    case 'trouble':
      return ['warn', 'Background work failed, and will be tried again'];
    case 'halted':
      return ['error', 'A projection halted'];
  }
}
