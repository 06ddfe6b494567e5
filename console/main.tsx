import { render, type JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import 'uplot/dist/uPlot.min.css';
import { Failure } from './parts/notices.js';
import './page.css';
import './parts/parts.css';
import { useStatus } from './use-status.js';
import { Advice } from './views/advice.js';
import { Dispatch } from './views/dispatch.js';
import { Explorer } from './views/explorer.js';
import { Parked } from './views/parked.js';
import { Projections } from './views/projections.js';
import { SignIn } from './views/sign-in.js';
import './views/views.css';

const VIEWS = [
  { hash: '#projections', title: 'Projections', View: Projections },
  { hash: '#explorer', title: 'Explorer', View: Explorer },
  { hash: '#advice', title: 'Advice', View: Advice },
  { hash: '#parked', title: 'Parked', View: Parked },
  { hash: '#dispatch', title: 'Dispatch', View: Dispatch },
] as const;

function Console(): JSX.Element {
  const [attempt, setAttempt] = useState(0);
  const [hash, setHash] = useState(location.hash);
  const { definitions, history, error } = useStatus(attempt);
  const current = VIEWS.find((view) => view.hash === hash) ?? VIEWS[0];
  useEffect(() => addEventListener('hashchange', () => setHash(location.hash)), []);
  useEffect(() => void (document.title = `${current.title} · indextable`), [current]);

  if (error?.code === 'unauthorized') return <SignIn onToken={() => setAttempt(attempt + 1)} />;
  const isOk = !error && history.at(-1)?.status.ok;
  return (
    <>
      <header>
        <span class="brand">
          <img src="console/icon.svg" alt="" width="22" height="22" /> indextable
        </span>
        <nav aria-label="Views">
          {VIEWS.map((view) => (
            <a href={view.hash} aria-current={view === current ? 'page' : undefined}>
              {view.title}
            </a>
          ))}
        </nav>
        {(definitions ?? error) && (
          <span class={`badge ${isOk ? 'good' : 'bad'}`}>
            {isOk ? 'Healthy' : error ? 'Offline' : 'Needs attention'}
          </span>
        )}
      </header>
      <main>
        <h1>{current.title}</h1>
        <Failure error={error} />
        {definitions && <current.View definitions={definitions} history={history} />}
      </main>
    </>
  );
}

render(<Console />, document.body.appendChild(document.createElement('div')));
