import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { IndexOutline } from '../../src/http/operations/definitions.js';
import { RowPath } from '../../src/projections/paths/row-path.js';
import type { Explained, Found, KeyCount, Page } from '../../src/queries/query-types.js';
import type { Data, Fields as Row } from '../../src/values/plain-data.js';
import { get } from '../api.js';
import { describeIndex } from '../describe.js';
import { count, counted, keyText } from '../format.js';
import { useChoice } from '../parts/choice.js';
import { Form } from '../parts/form.js';
import { Empty, Failure } from '../parts/notices.js';
import { Picker, usePages } from '../parts/picker.js';
import { useLoaded } from '../use-task.js';
import type { ViewProps } from './view.js';

type Place = { readonly projection: string; readonly index: IndexOutline };

/** Follows a lookup as it happens: from a key, to its entries, to a row. */
export function Explorer({ definitions }: ViewProps): JSX.Element {
  const indexed = definitions.projections.filter(({ indexes }) => indexes.length > 0);
  const [projection, projections] = useChoice('Projection', indexed);
  const [index, indexes] = useChoice('Index', projection?.indexes ?? []);
  if (!projection || !index) return <Empty>This app has no indexes.</Empty>;
  return (
    <>
      <div class="toolbar">
        {projections}
        {indexes}
        <p class="muted">{describeIndex(index)}</p>
      </div>
      <Columns key={`${projection.name}/${index.name}`} projection={projection.name} index={index} />
    </>
  );
}

function Columns(place: Place): JSX.Element {
  const [{ key, id }, choose] = useState<{ key?: string[]; id?: string }>({});
  return (
    <div class="columns">
      <section class="card stack" aria-label="Keys">
        <h2>Key</h2>
        <Keys {...place} chosen={key} onChoose={(key) => choose({ key })} />
      </section>
      <section class="card stack" aria-label="Entries">
        <h2>Entries</h2>
        {key ? (
          <Entries
            {...place}
            key={JSON.stringify(key)}
            parts={key}
            chosen={id}
            onChoose={(id) => choose({ key, id })}
          />
        ) : (
          <Empty>Choose a key.</Empty>
        )}
      </section>
      <section class="card stack" aria-label="Row">
        <h2>Row</h2>
        {id === undefined ? (
          <Empty>Choose an entry.</Empty>
        ) : (
          <WholeRow key={id} projection={place.projection} id={id} />
        )}
      </section>
    </div>
  );
}

function Keys(props: Place & { chosen?: string[]; onChoose: (key: string[]) => void }): JSX.Element {
  const [first] = props.index.parts;
  const isText = first?.type === 'string';
  const [search, setSearch] = useState({ text: '' });
  const bound = search.text ? { [isText ? 'prefix' : 'from']: search.text } : {};
  const pages = usePages<Page<KeyCount<unknown>>>(`${pathOf(props)}/keys`, bound, [search]);
  const options = (pages.page?.items ?? []).map(({ key, count: entries }) => {
    const parts = [key].flat().map(String);
    const isChosen = JSON.stringify(parts) === JSON.stringify(props.chosen);
    return { label: keyText(key), note: count(entries), isChosen, choose: () => props.onChoose(parts) };
  });
  const label = `${first?.field} ${isText ? 'starts with' : 'from'}`;
  return (
    <>
      <Form class="search" onSubmit={(read) => setSearch({ text: read('text') })}>
        <input name="text" type="search" aria-label={label} placeholder={`${label}…`} />
        <button>Find</button>
      </Form>
      <Picker pages={pages} options={options} none="No keys." />
    </>
  );
}

function Entries(props: Place & { parts: string[]; chosen?: string; onChoose: (id: string) => void }): JSX.Element {
  const { copy, sort } = props.index;
  const pages = usePages<Explained<Row>>(`${pathOf(props)}/explain`, { key: props.parts }, []);
  const { items = [], hops, entriesRead = 0, rowsRead = 0 } = pages.page ?? {};
  const options = items.map(({ id, row }) => {
    const held = new Set([...sort, ...(copy === 'all' ? Object.keys(row) : copy === 'keys' ? [] : copy)]);
    const note = keyText([...held].flatMap((path) => valuesAt(path, row)));
    return { label: keyText(id), note, isChosen: id === props.chosen, choose: () => props.onChoose(id) };
  });
  return (
    <>
      {hops && (
        <p class="muted">
          {counted(hops, 'hop')}: read {counted(entriesRead, 'entry', 'entries')} and {counted(rowsRead, 'row')}
        </p>
      )}
      <Picker pages={pages} options={options} none="No entries." />
    </>
  );
}

function WholeRow({ projection, id }: { projection: string; id: string }): JSX.Element {
  const { result, error } = useLoaded(() => get<Found<Row>>(`projections/${projection}/rows`, { id }), []);
  return result ? <pre>{JSON.stringify(result, null, 2)}</pre> : <Failure error={error} />;
}

function pathOf({ projection, index }: Place): string {
  return `projections/${projection}/indexes/${index.name}`;
}

/** None, where the row as it was given lacks them: it has no computed fields, and a copy may have no nested ones. */
function valuesAt(path: string, row: Row): Data[] {
  const [values, steps]: [Data[], RowPath] = [[], new RowPath(path)];
  if (steps.startIn(row) !== null || Object.hasOwn(row, path))
    steps.forEachIn(row, new Map(), (value) => values.push(value));
  return values;
}
