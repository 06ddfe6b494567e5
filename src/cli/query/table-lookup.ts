import { DEFAULT_LIMIT } from '../../history/first-page.js';
import type { Projection } from '../../projections/define-projection.js';
import type { Found } from '../../queries/query-types.js';
import { EXIT } from '../exit-codes.js';
import { rowTable, wholeRow } from '../output/answers.js';
import { showEach } from '../output/list.js';
import type { Lookup, Options } from './lookup.js';

export function tableLookup(projection: Projection, options: Options): Lookup {
  const { id, all, limit = DEFAULT_LIMIT } = options;
  return async ({ terminal, app, signal, first }) => {
    const table = app.query(projection);
    if (id !== undefined) {
      const found = await first((wait) => table.get(id, wait));
      await terminal.show(found ?? null, () => (found ? wholeRow(found) : `No row has the id ${JSON.stringify(id)}.`));
      return found ? EXIT.ok : EXIT.no;
    }
    await first((wait) => table.scan(wait)[Symbol.asyncIterator]().next());
    if (all) return void (await showEach(terminal, table.scan({ signal }), rowTable, signal));
    const items: Found<unknown>[] = [];
    for await (const found of table.scan({ signal })) if (items.push(found) > limit) break;
    const more = items.splice(limit).length > 0;
    await terminal.show({ items, more }, () => rowTable(items));
    if (more) terminal.note('More follow: add --all.');
  };
}
