import type { JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import type { Status } from '../src/status/status.js';
import { Failure, Loading } from './parts/notices.js';
import { linkTo, usePlace } from './place.js';
import { hasToken } from './server/api.js';
import { useDefinitions, useSamples } from './server/status.js';
import { Advice } from './views/advice.js';
import { Dispatch } from './views/dispatch/dispatch.js';
import { Erasure } from './views/erasure.js';
import { Events } from './views/events/events.js';
import { Explorer } from './views/explorer/explorer.js';
import { Overview } from './views/overview/overview.js';
import { Parked } from './views/parked.js';
import { SignIn } from './views/sign-in.js';
import { Verify } from './views/verify.js';

const VIEWS = [
  { name: 'overview', title: 'Overview', View: Overview },
  { name: 'explorer', title: 'Explorer', View: Explorer },
  { name: 'events', title: 'Events', View: Events },
  { name: 'parked', title: 'Parked', View: Parked },
  { name: 'dispatch', title: 'Dispatch', View: Dispatch },
  { name: 'verify', title: 'Verify', View: Verify },
  { name: 'advice', title: 'Advice', View: Advice },
  { name: 'erase', title: 'Erase', View: Erasure },
] as const;

export function Shell(): JSX.Element {
  const [place, samples, { answer: definitions, error: undefinedBy }] = [usePlace(), useSamples(), useDefinitions()];
  const latest = samples.at(-1);
  const current = VIEWS.find(({ name }) => name === place.view) ?? VIEWS[0];
  useEffect(() => void (document.title = `${current.title} · indextable`), [current]);

  if (latest?.error?.code === 'unauthorized') return <SignIn />;
  const [tone, health] = healthOf(latest?.status);
  return (
    <>
      <header>
        <span class="brand">
          <img src="console/icon.svg" alt="" width="22" height="22" /> indextable
        </span>
        <nav aria-label="Views">
          {VIEWS.map((view) => (
            <a href={linkTo(view.name)} aria-current={view === current ? 'page' : undefined}>
              {view.title}
            </a>
          ))}
        </nav>
        <div class="actions">
          {latest && (
            <a class={`badge ${tone}`} href={linkTo('overview')}>
              {health}
            </a>
          )}
          {hasToken() && <button onClick={signOut}>Sign out</button>}
        </div>
      </header>
      <main>
        <h1>{current.title}</h1>
        <Failure error={latest?.error ?? (definitions ? undefined : undefinedBy)} />
        {definitions && latest ? (
          <current.View {...{ definitions, samples, place }} status={latest.status} />
        ) : (
          !undefinedBy && <Loading />
        )}
      </main>
    </>
  );
}

function healthOf(status: Status | undefined): [tone: string, text: string] {
  if (!status) return ['bad', 'No answer'];
  if (!status.ok) return ['bad', 'Needs attention'];
  if (!status.ready) return ['wary', 'Not ready'];
  const isPaused = [...status.projections, ...status.reactions].some(({ state }) => state === 'paused');
  return isPaused ? ['wary', 'Partly paused'] : ['good', 'Healthy'];
}

/** Forgets the token, the drafts of commands, and all that was shown. */
function signOut(): void {
  sessionStorage.clear();
  location.replace(location.pathname);
}
