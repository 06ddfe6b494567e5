import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { defineApp, defineEvents, defineProjection, type PortableEvent } from 'indextable';
import { z } from 'zod';
import { catchUpContest, rebuildContest, type Workload } from '../goals/projecting.js';
import { seeded, standardMix } from '../support/mix.js';
import { standardTables, variantOf } from '../support/shop-tables.js';
import type { Contest } from '../support/trial.js';

const item = z.object({ tags: z.array(z.string()), text: z.string(), count: z.number() });

const items = defineProjection({
  name: 'items',
  version: 1,
  events: defineEvents({ Saved: item, Counted: z.object({ by: z.number() }) }),
  category: 'item',
  row: item,
  on: { Saved: (_, { data }) => data, Counted: (row, { data }) => row && { ...row, count: row.count + data.by } },
  indexes: { byTag: { key: 'tags' } },
});

interface Shape {
  readonly count: number;
  /** The first events each save a row, and the others change one. */
  readonly rows: number;
  readonly tags?: number;
  readonly distinctTags?: number;
  readonly textBytes?: number;
  /** Changes replace the tags too. */
  readonly retags?: boolean;
}

function shaped({ count, rows, tags = 1, distinctTags = 10_000, textBytes = 20, retags = false }: Shape): Workload {
  function* events(): Generator<PortableEvent> {
    const pick = seeded(7);
    for (let at = 0; at < count; at++) {
      const stream = `item-${at < rows ? at : pick(rows)}`;
      if (at >= rows && !retags) {
        yield { stream, type: 'Counted', data: { by: pick(9) } };
        continue;
      }
      const text = Array.from({ length: textBytes / 5 }, () => (36 ** 4 + pick(36 ** 4)).toString(36)).join('');
      yield {
        stream,
        type: 'Saved',
        data: { tags: Array.from({ length: tags }, () => `t${pick(distinctTags)}`), text, count: 0 },
      };
    }
  }
  return { tables: defineApp({ projections: [items] }), count, events };
}

function films(folder: string): Workload {
  const lines = readFileSync(join(folder, 'films/films-2000-2023.jsonl'), 'utf8').trim().split('\n');
  const events = lines.map((line, at) => {
    const { title, year, cast } = JSON.parse(line);
    return { stream: `item-${at + 1}`, type: 'Saved', data: { tags: cast, text: title, count: year } };
  });
  return { tables: defineApp({ projections: [items] }), count: events.length, events: () => events };
}

const tenTables = defineApp({
  projections: standardTables.projections.flatMap((projection) =>
    Array.from({ length: 5 }, (_, copy) => {
      const indexes = [...projection.indexes].map(([name, { layout }]) => [
        name,
        { key: layout.key, caseless: layout.caseless },
      ]);
      return variantOf(projection, { name: `${projection.name}${copy}`, indexes: Object.fromEntries(indexes) });
    }),
  ),
});

const MiB = 1024 * 1024;

const workloads: Record<string, Workload> = {
  'update-heavy': shaped({ count: 100_000, rows: 2_000 }),
  'insert-heavy': shaped({ count: 60_000, rows: 60_000 }),
  'small-cache': { ...shaped({ count: 100_000, rows: 40_000 }), tuning: { cacheBytes: MiB, rebuildBytes: 2 * MiB } },
  'large-rows': shaped({ count: 12_000, rows: 4_000, textBytes: 10_000 }),
  'hot-row': shaped({ count: 200_000, rows: 1 }),
  'hot-key': shaped({ count: 60_000, rows: 40_000, distinctTags: 1 }),
  'many-entries': shaped({ count: 8_000, rows: 3_000, tags: 50 }),
  'moving-keys': shaped({ count: 50_000, rows: 15_000, tags: 3, retags: true }),
  'ten-tables': { tables: tenTables, count: 30_000, events: () => standardMix(30_000) },
  ...(process.env.SAMPLE_DATA_DIR && { films: films(process.env.SAMPLE_DATA_DIR) }),
};

function* part(events: Iterable<PortableEvent>, from: number, to: number): Generator<PortableEvent> {
  let at = 0;
  for (const event of events) if (at++ >= from && at <= to) yield event;
}

export const shapes: Contest[] = [
  ...Object.entries(workloads).flatMap(([name, workload]) => [
    { name: `${name}-catch-up`, title: `${name}: catch-up`, floor: 1, ...catchUpContest(workload) },
    { name: `${name}-rebuild`, title: `${name}: rebuild`, floor: 1, ...rebuildContest(workload) },
  ]),
  {
    name: 'cold-rows-catch-up',
    title: 'cold-rows: catch-up of 100k events onto the rows of 200k',
    floor: 1,
    ...catchUpContest({
      tables: standardTables,
      count: 100_000,
      earlier: () => standardMix(200_000),
      events: () => part(standardMix(300_000), 200_000, 300_000),
    }),
  },
];
