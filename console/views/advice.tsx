import type { JSX } from 'preact';
import type { Advice as Report, IndexAdvice } from '../../src/advise/advice.js';
import { bytes, clock, count, keyText, percent, rounded } from '../format.js';
import { Bars } from '../parts/bars.js';
import { NoSuch, ProjectionChoice } from '../parts/choice.js';
import { Facts } from '../parts/facts.js';
import { Form } from '../parts/form.js';
import { Empty, Failure, Loading, NeedsAdmin } from '../parts/notices.js';
import { PathList } from '../parts/path-list.js';
import { Table } from '../parts/table.js';
import { chosenOf, go, linkTo } from '../place.js';
import { newRun, useReport } from '../server/cache.js';
import type { ViewProps } from './view.js';

const KEYS_SHOWN = 12;
const STRATEGIES = { keys: 'Keys only', fields: 'Some fields', all: 'Whole row' } as const;
const VERDICTS: Record<IndexAdvice['verdict'], [tone: string, text: string]> = {
  good: ['good', 'a good fit'],
  flagged: ['wary', 'a poor fit'],
  'too-little-data': ['busy', 'too little data'],
};

export function Advice({ definitions: { admin, projections }, place }: ViewProps): JSX.Element {
  const projection = chosenOf(projections, place.get('projection'));
  const [field, run] = [place.all('field'), admin && projection ? place.get('run') : undefined];
  const ask = { path: `projections/${projection?.name}/advise`, body: field.length > 0 ? { field } : {} };
  const { answer: report, error, at } = useReport<Report>(ask, run);
  if (!admin) return <NeedsAdmin to="measure indexes, which reads every row and the log" />;
  const measure = (typed: string): void =>
    go(linkTo('advice', { projection: projection?.name, field: pathsIn(typed), run: newRun() }));
  return (
    <>
      <Form class="toolbar" onSubmit={(read) => measure(read('field'))}>
        <ProjectionChoice view="advice" options={projections} chosen={projection} />
        <label class="field wide">
          Candidate key, with commas between its fields
          <input
            key={place.with({})}
            name="field"
            list="paths"
            defaultValue={field.join(', ')}
            placeholder="None: the indexes"
          />
        </label>
        {projection && <PathList of={projection} />}
        <button class="primary">Measure</button>
      </Form>
      <Failure error={error} at={at} />
      {!projection && <NoSuch kind="projection" name={place.get('projection')} />}
      {projection && run === undefined && (
        <Empty>Is an index table the right tool? Measuring reads every row and the log.</Empty>
      )}
      {run !== undefined && !report && !error && <Loading>Measuring…</Loading>}
      {report && <p class="muted">Measured at {clock(at)}.</p>}
      {report?.indexes.length === 0 && <Empty>This projection has no indexes. Try a candidate key.</Empty>}
      {report?.indexes.map((advice) => (
        <Verdict advice={advice} scanMs={report.scanMs} />
      ))}
    </>
  );
}

/** Also takes a key as it is written in a definition, such as `['city', 'name']`. */
function pathsIn(typed: string): string[] {
  return typed.split(',').flatMap((path) => path.replace(/^[\s['"]+|[\s\]'"]+$/g, '') || []);
}

function Verdict({ advice, scanMs }: { advice: IndexAdvice; scanMs: number }): JSX.Element {
  const { index, key, verdict, flags, native, entries, distribution, lookup, moveShare } = advice;
  const name = index ?? `${key.join(', ')} (candidate)`;
  const [tone, text] = VERDICTS[verdict];
  const facts = {
    Entries: count(entries),
    'Distinct keys': `${distribution.exact ? '' : 'about '}${count(distribution.distinct)}`,
    'Commonest key': percent(distribution.commonest[0]?.share ?? 0),
    'Events that move a row': percent(moveShare),
    Lookup: lookup && `${lookup.estimated ? 'about ' : ''}${rounded(lookup.ms)} ms`,
    Scan: `${rounded(scanMs)} ms`,
  };
  const commonest = distribution.commonest.slice(0, KEYS_SHOWN).map(({ key, count: value, share }) => {
    return { label: keyText(key), value, text: percent(share) };
  });
  const { histogram } = distribution;
  const sizes = histogram.slice(histogram.findIndex(({ keys }) => keys > 0)).map(({ least, most, keys }) => {
    return { label: least === most ? count(least) : `${count(least)}–${count(most)}`, value: keys, text: count(keys) };
  });
  return (
    <section class="card stack" aria-label={name}>
      <div class="heading">
        <h2>{name}</h2>
        <span class={`badge ${tone}`}>{text}</span>
      </div>
      {flags.map(({ kind, reason }) => (
        <p class="notice wary">
          <code>{kind}</code> {reason}
        </p>
      ))}
      <Facts of={facts} />
      <div class="pair">
        {commonest.some(({ value }) => value > 1) ? (
          <Bars title="Commonest keys, by share of entries" bars={commonest} />
        ) : (
          <Empty>No key has more than one entry.</Empty>
        )}
        <div class="stack">
          <Bars title="Keys, by their number of entries" bars={sizes} />
          <Costs advice={advice} />
        </div>
      </div>
      <p class="muted">
        <strong>{native.wouldDo ? 'A native index would do.' : 'A native index falls short.'}</strong> {native.reason}
      </p>
    </section>
  );
}

function Costs({ advice: { index, strategy: current, strategies } }: { advice: IndexAdvice }): JSX.Element {
  const rows = (['keys', 'fields', 'all'] as const).map((strategy) => [
    <>
      {STRATEGIES[strategy]} {index && strategy === current && <span class="badge busy">in use</span>}
    </>,
    bytes(strategies[strategy].bytes),
    rounded(strategies[strategy].writesPerEvent),
  ]);
  return <Table label="Costs" columns={['Strategy', 'Size', 'Writes per event']} numbers={2} rows={rows} />;
}
