import type { JSX } from 'preact';
import type { ProjectionStatus, ReactionStatus } from '../../../src/status/status.js';
import { ActionFailure } from '../../parts/notices.js';
import { go, linkTo } from '../../place.js';
import { newRun, useAction, type Action } from '../../server/cache.js';

/** A rebuild goes on when its caller has left. */
const PATIENCE_MS = 10_000;

// None of these reports a success: the card shows what is so, and cannot go out of date.

export function ProjectionControls({ status }: { status: ProjectionStatus }): JSX.Element {
  const { name, state, generation, rebuild, failure, rebuildFailure } = status;
  const path = `projections/${name}`;
  const isStill = state === 'paused' || state === 'halted';
  const [steering, rebuilding] = [useAction(`${isStill} ${!rebuild}`), useAction(`${generation} ${!rebuild}`)];
  // The card shows a rebuild that goes on or has failed, and a cancelled one is no failure.
  const isExplained = rebuilding.error?.code === 'aborted' || !!(rebuild ?? failure ?? rebuildFailure);
  return (
    <>
      <div class="actions">
        <PauseButton action={steering} path={path} isStill={isStill} />
        <button onClick={() => go(linkTo('verify', { projection: name, run: newRun() }))}>Verify</button>
        <ActionButton action={rebuilding} path={`${path}/rebuild`} label="Rebuild" isIdle={!rebuild} />
        {rebuild && <ActionButton action={steering} path={`${path}/rebuild/cancel`} label="Cancel rebuild" />}
      </div>
      <ActionFailure of={steering} />
      {!isExplained && <ActionFailure of={rebuilding} />}
    </>
  );
}

export function ReactionControls({ status: { name, state } }: { status: ReactionStatus }): JSX.Element {
  const steering = useAction(String(state === 'paused'));
  return (
    <>
      <div class="actions">
        <PauseButton action={steering} path={`reactions/${name}`} isStill={state === 'paused'} />
      </div>
      <ActionFailure of={steering} />
    </>
  );
}

function PauseButton({
  action,
  path,
  isStill,
}: {
  action: Action<unknown>;
  path: string;
  isStill: boolean;
}): JSX.Element {
  return (
    <ActionButton
      action={action}
      path={`${path}/${isStill ? 'resume' : 'pause'}`}
      label={isStill ? 'Resume' : 'Pause'}
    />
  );
}

/** Each of these requests is safe to repeat, so the button works also while one hangs. */
function ActionButton(props: { action: Action<unknown>; path: string; label: string; isIdle?: boolean }): JSX.Element {
  const { action, path, label, isIdle = true } = props;
  return (
    <button
      aria-disabled={!isIdle}
      aria-busy={action.isPending && action.variables.path === path}
      // The second half of a double click would land on the opposite button.
      onClick={({ detail: clicks }) => isIdle && clicks < 2 && action.mutate({ path, patienceMs: PATIENCE_MS })}
    >
      {label}
    </button>
  );
}
