import type { JSX } from 'preact';
import type { Advice as Report, IndexAdvice } from '../../src/advise/advice.js';
import { post } from '../api.js';
import { bytes, count, keyText, percent, rounded } from '../format.js';
import { Bars } from '../parts/bars.js';
import { useChoice } from '../parts/choice.js';
import { Facts } from '../parts/facts.js';
import { Form } from '../parts/form.js';
import { Empty, Failure, NeedsAdmin } from '../parts/notices.js';
import { useTask } from '../use-task.js';
import type { ViewProps } from './view.js';

const KEYS_SHOWN = 12;
const STRATEGIES = { keys: 'Keys only', fields: 'Some fields', all: 'Whole row' } as const;
const VERDICTS: Record<IndexAdvice['verdict'], [tone: string, text: string]> = {
  good: ['good', 'a good fit'],
  flagged: ['wary', 'a poor fit'],
  'too-little-data': ['busy', 'too little data'],
};

export function Advice({ definitions }: ViewProps): JSX.Element {
  const [projection, projections] = useChoice('Projection', definitions.projections);
  const [{ result, error, isRunning }, start] = useTask<Report>();
  if (!projection) return <Empty>This app has no projections.</Empty>;
  if (!definitions.admin) return <NeedsAdmin to="measure indexes, which reads every row and the log" />;
  const measure = (field: string): Promise<Report> =>
    post(`projections/${projection.name}/advise`, field ? { field } : {});
  const report = result?.projection === projection.name ? result : undefined;
  return (
    <>
      <Form class="toolbar" onSubmit={(read) => isRunning || start(() => measure(read('field')))}>
        {projections}
        <label class="field">
          Candidate field
          <input key={projection.name} name="field" list="fields" placeholder="None: the indexes" />
        </label>
        <datalist id="fields">
          {[...Object.keys(projection.row?.properties ?? {}), ...projection.computed].map((field) => (
            <option value={field} />
          ))}
        </datalist>
        <button class="primary" aria-disabled={isRunning}>
          {isRunning ? 'Measuring…' : 'Measure'}
        </button>
      </Form>
      <Failure error={error} />
      {!report && <Empty>Is an index table the right tool? Measuring reads every row and the log.</Empty>}
      {report?.indexes.length === 0 && <Empty>This projection has no indexes. Try a candidate field.</Empty>}
      {report?.indexes.map((advice) => (
        <Verdict advice={advice} scanMs={report.scanMs} />
      ))}
    </>
  );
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
  return (
    <table class="lined">
      <thead>
        <tr>
          <th>Strategy</th>
          <th class="number">Size</th>
          <th class="number">Writes per event</th>
        </tr>
      </thead>
      <tbody>
        {(['keys', 'fields', 'all'] as const).map((strategy) => (
          <tr>
            <td>
              {STRATEGIES[strategy]} {index && strategy === current && <span class="badge busy">in use</span>}
            </td>
            <td class="number">{bytes(strategies[strategy].bytes)}</td>
            <td class="number">{rounded(strategies[strategy].writesPerEvent)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
