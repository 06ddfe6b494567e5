import { defer, fromEvent, of, type Observable } from 'rxjs';

/** Emits when the signal aborts, or at once if it has. */
export function whenAborted(signal: AbortSignal): Observable<unknown> {
  return defer(() => (signal.aborted ? of(signal.reason) : fromEvent(signal, 'abort')));
}
