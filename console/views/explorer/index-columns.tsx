import type { JSX } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { IndexOutline } from '../../../src/http/operations/definitions.js';
import { RowPath } from '../../../src/projections/paths/row-path.js';
import type { Explained, KeyCount, Page } from '../../../src/queries/query-types.js';
import type { Data, Fields } from '../../../src/values/plain-data.js';
import { count, counted, keyText } from '../../format.js';
import { Form } from '../../parts/form.js';
import { Empty, Loaded } from '../../parts/notices.js';
import { usePage } from '../../parts/pages.js';
import { Picker, type Option } from '../../parts/picker.js';
import { go } from '../../place.js';
import { Filters } from './filters.js';
import { Row } from './row.js';
import type { TableProps } from './table-props.js';

type Props = TableProps & { readonly index: IndexOutline };

// Each choice undoes those to its right, which belonged to the one before it.
const NO_ROW = { id: undefined };
const NO_ENTRIES = { ...NO_ROW, key: undefined, entries: undefined };

/** Follows a lookup as it happens: from a key, to its entries, to a row. A narrow screen shows only the last step. */
export function IndexColumns(props: Props): JSX.Element {
  const { place } = props;
  const [key, id] = [place.all('key'), place.get('id')];
  const hasEntries = key.length > 0 || place.get('where') !== undefined;
  const step = id !== undefined ? 'row' : hasEntries ? 'entries' : 'keys';
  const columns = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (step !== 'keys') columns.current?.querySelector('.current h2')?.scrollIntoView({ block: 'center' });
  }, [step]);
  const classOf = (own: typeof step): string => `card stack ${own === step ? 'current' : ''}`;
  return (
    <>
      <Filters {...props} linkOf={(where) => place.with({ where, entries: undefined, ...NO_ROW })} />
      <div class="columns" ref={columns}>
        <section class={classOf('keys')} aria-label="Keys">
          <h2>Key</h2>
          <Keys {...props} />
        </section>
        <section class={classOf('entries')} aria-label="Entries">
          <a class="narrow" href={place.with({ ...NO_ENTRIES, where: undefined })}>
            ← Keys
          </a>
          <h2>Entries{hasEntries && ` of ${key.length > 0 ? keyText(key) : 'all keys'}`}</h2>
          {hasEntries ? <Entries {...props} /> : <Empty>Choose a key, or add a filter.</Empty>}
        </section>
        <section class={classOf('row')} aria-label="Row">
          <a class="narrow" href={place.with(NO_ROW)}>
            ← Entries
          </a>
          <h2>Row</h2>
          {id === undefined ? <Empty>Choose an entry.</Empty> : <Row {...props} id={id} />}
        </section>
      </div>
    </>
  );
}

function Keys(props: Props): JSX.Element {
  const { place, index } = props;
  const [first] = index.parts;
  const [isText, search] = [first?.type === 'string', place.get('search')];
  const query = { [isText ? 'prefix' : 'from']: search };
  const [page, pager] = usePage<Page<KeyCount<unknown>>>({ path: `${pathOf(props)}/keys`, query }, place, 'keys');
  const label = `${first?.field} ${isText ? 'starts with' : 'from'}`;
  const none = [
    search === undefined
      ? 'This index is empty.'
      : `No key ${isText ? 'starts with' : 'is at or after'} ${keyText(search)}.`,
    search !== undefined && isText && !index.caseless && 'Capitals count.',
    index.where.length > 0 && 'It holds only the rows that meet its conditions.',
    `A row without ${index.key.join(' or ')} has no entry.`,
  ];
  const toOption = ({ key, count: entries }: KeyCount<unknown>): Option => {
    const parts = [key].flat().map(String);
    const isChosen = JSON.stringify(parts) === JSON.stringify(place.all('key'));
    return { label: keyText(key), note: count(entries), isChosen, link: place.with({ ...NO_ENTRIES, key: parts }) };
  };
  return (
    <>
      <Form
        class="search"
        onSubmit={(read) => go(place.with({ ...NO_ENTRIES, keys: undefined, search: read('search') || undefined }))}
      >
        <input
          key={`${pathOf(props)} ${search}`}
          name="search"
          type="search"
          aria-label={label}
          placeholder={`${label}…`}
          defaultValue={search}
        />
        <button>Find</button>
      </Form>
      <Loaded from={page}>
        {({ items }) =>
          items.length > 0 ? <Picker options={items.map(toOption)} /> : <Empty>{none.filter(Boolean).join(' ')}</Empty>
        }
      </Loaded>
      {pager}
    </>
  );
}

function Entries(props: Props): JSX.Element {
  const [{ place }, { copy, sort }] = [props, props.index];
  const query = { key: place.all('key'), where: place.get('where'), order: place.get('order') };
  const [page, pager] = usePage<Explained<Fields>>({ path: `${pathOf(props)}/explain`, query }, place, 'entries');
  const toOption = ({ id, row }: Explained<Fields>['items'][number]): Option => {
    const held = new Set([...sort, ...(copy === 'all' ? Object.keys(row) : copy === 'keys' ? [] : copy)]);
    const note = keyText([...held].flatMap((path) => valuesAt(path, row)));
    return { label: keyText(id), note, isChosen: id === place.get('id'), link: place.with({ id }) };
  };
  const isReversed = query.order === 'desc';
  return (
    <>
      <Loaded from={page}>
        {({ items, cursor, hops, entriesRead, rowsRead }) => (
          <>
            <p class="muted">
              {counted(hops, 'hop')}: read {counted(entriesRead, 'entry', 'entries')} and {counted(rowsRead, 'row')}
              <br />
              <a href={place.with({ entries: undefined, order: isReversed ? undefined : 'desc' })}>
                {isReversed ? 'Start from the first' : 'Start from the last'}
              </a>
            </p>
            {items.length > 0 ? (
              <Picker options={items.map(toOption)} />
            ) : (
              <Empty>
                {entriesRead > 0 && query.where ? 'None of these passes the filter.' : 'No row has this key now.'}
                {cursor && ' The next page has more to look through.'}
              </Empty>
            )}
          </>
        )}
      </Loaded>
      {pager}
    </>
  );
}

function pathOf({ projection, index }: Props): string {
  return `projections/${projection.name}/indexes/${index.name}`;
}

/** None, where the row as it was given lacks them: it has no computed fields, and a copy may have no nested ones. */
function valuesAt(path: string, row: Fields): Data[] {
  const [values, steps]: [Data[], RowPath] = [[], new RowPath(path)];
  if (steps.startIn(row) !== null || Object.hasOwn(row, path))
    steps.forEachIn(row, new Map(), (value) => values.push(value));
  return values;
}
