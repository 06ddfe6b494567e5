import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Amended } from '../../src/erasure/eraser.js';
import { count, counted, keyText } from '../format.js';
import { Form } from '../parts/form.js';
import { ActionFailure, Empty, Loaded, NeedsAdmin } from '../parts/notices.js';
import { Table } from '../parts/table.js';
import { go, linkTo } from '../place.js';
import { cache, useAction, useLive } from '../server/cache.js';
import { forgetDrafts } from './dispatch/draft.js';
import type { ViewProps } from './view.js';

const PREVIEW_MS = 5_000;

export function Erasure({ definitions, status, place }: ViewProps): JSX.Element {
  const streams = place.all('stream');
  return (
    <>
      {status?.erasures?.map(({ kind, streams, since }) => (
        <p class="notice wary">
          Unfinished since {since}: {kind}, for {counted(streams, 'stream')}. Workers go on with it.
        </p>
      ))}
      {definitions.admin ? (
        <Streams key={streams.join('\n')} streams={streams} />
      ) : (
        <NeedsAdmin to="erase a stream from here" />
      )}
    </>
  );
}

function Streams({ streams }: { streams: readonly string[] }): JSX.Element {
  const [text, setText] = useState(streams.join('\n'));
  const typed = [...new Set(text.split('\n').flatMap((line) => line.trim() || []))];
  const isPreviewed = typed.length > 0 && typed.join('\n') === streams.join('\n');
  return (
    <div class="stack slim">
      <Form class="card stack" onSubmit={() => go(linkTo('erase', { stream: typed }))}>
        <label class="field">
          Streams, one to a line
          <textarea
            rows={3}
            required
            spellcheck={false}
            value={text}
            onInput={({ currentTarget }) => setText(currentTarget.value)}
          />
        </label>
        <button class="primary">Preview</button>
      </Form>
      {isPreviewed ? (
        <Preview streams={streams} />
      ) : (
        <Empty>The preview shows what would go, and changes nothing.</Empty>
      )}
    </div>
  );
}

function Preview({ streams }: { streams: readonly string[] }): JSX.Element {
  const preview = useLive<Amended>({ path: 'erase', body: { streams, dryRun: true } }, PREVIEW_MS);
  const isErased = preview.answer?.streams.every(({ wasErased }) => wasErased);
  const erasing = useAction<Amended>(String(!preview.error));
  const [typed, setTyped] = useState('');
  const phrase = streams.length === 1 ? `erase ${streams[0]}` : `erase ${streams.length} streams`;
  const erase = (): void => erasing.mutate({ path: 'erase', body: { streams } }, { onSettled: forgetWhatWasShown });
  return (
    <section class="card stack" aria-label="Preview">
      <Loaded from={preview}>
        {({ streams: found, projections, dropped }) => (
          <>
            <Table
              label="Streams"
              columns={['Stream', 'Events']}
              numbers={1}
              rows={found.map(({ stream, events, wasErased }) => [
                <a href={linkTo('events', { stream })}>{keyText(stream)}</a>,
                wasErased ? 'erased' : count(events),
              ])}
            />
            {!isErased && (
              <Form class="stack" onSubmit={() => typed.trim() === phrase && erase()}>
                <p>
                  These events go for good, with their unique keys and timers
                  {projections.length > 0 && `, and with all that was made of them in: ${projections.join(', ')}`}. The
                  streams take no more events.
                </p>
                {dropped.map(({ projection, generation }) => (
                  <p class="notice wary">
                    Generation {generation} of {projection} is dropped, as no running code can fold it again.
                  </p>
                ))}
                <label class="field">
                  To confirm, type “{phrase}”
                  <input
                    value={typed}
                    spellcheck={false}
                    onInput={({ currentTarget }) => setTyped(currentTarget.value)}
                  />
                </label>
                <button class="primary bad" aria-disabled={typed.trim() !== phrase} aria-busy={erasing.isPending}>
                  Erase for good
                </button>
              </Form>
            )}
          </>
        )}
      </Loaded>
      <ActionFailure of={erasing} />
      <p class={`notice ${erasing.isPending ? 'busy' : 'good'}`} role="status">
        {erasing.isPending ? 'Erasing…' : erasing.isSuccess && 'Erased from the log and from every table.'}
      </p>
    </section>
  );
}

/** Reports and drafts may quote the person. */
function forgetWhatWasShown(): void {
  cache.removeQueries({ queryKey: ['report'] });
  forgetDrafts();
}
