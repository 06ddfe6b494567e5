import type { JSX } from 'preact';
import type { ErrorCode } from '../../../src/errors.js';
import type { ProjectionStatus } from '../../../src/status/status.js';
import { NeedsAdmin } from '../../parts/notices.js';
import { StoredEvent } from '../events/stored-event.js';

type Props = { readonly failure: NonNullable<ProjectionStatus['failure']>; readonly admin: boolean };

const CURES: Partial<Record<ErrorCode, string>> = {
  'handler-failed': 'Mend the handler and deploy it. If the cause lay elsewhere and has passed, press Resume.',
  'invalid-event': 'Make the schema take this event, with “versioned” if its shape has changed, and deploy that.',
  'too-large': 'Make the handler keep less in a row, or give it fewer index entries, and deploy that.',
  'log-mismatch': 'Check that the app has the right log. If that was replaced on purpose, press Rebuild.',
};

export function Halt({ failure, admin }: Props): JSX.Element {
  return (
    <div class="notice bad stack">
      <p>
        <strong>Halted.</strong> {failure.message}
      </p>
      <p>{CURES[failure.code] ?? 'Press Resume to try again.'}</p>
      <Cause failure={failure} admin={admin} />
    </div>
  );
}

export function RebuildFailure({ failure, admin }: Props): JSX.Element {
  return (
    <div class="notice bad stack">
      <p>
        <strong>The last rebuild failed,</strong> and changed nothing. {failure.message}
      </p>
      <Cause failure={failure} admin={admin} />
    </div>
  );
}

function Cause({ failure: { stream, revision }, admin }: Props): JSX.Element | null {
  if (stream === undefined || revision === undefined) return null;
  return admin ? <StoredEvent stream={stream} revision={revision} /> : <NeedsAdmin to="see the event" />;
}
