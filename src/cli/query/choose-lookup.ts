import { IndexTableError } from '../../errors.js';
import type { Projection } from '../../projections/define-projection.js';
import { unknownName } from '../../schemas/check-options.js';
import { indexLookup } from './index-lookup.js';
import type { Lookup, Options } from './lookup.js';
import { tableLookup } from './table-lookup.js';
import { totalsLookup } from './totals-lookup.js';

const NEED_AN_INDEX = ['ids', 'count', 'keys', 'explain', 'where', 'distinct'] as const;
const NEED_TOTALS = ['totals', 'get', 'top'] as const;
const NEED_A_KEY = ['from', 'to', 'prefix', 'order', 'cursor'] as const;

/** `name` is an index or, if none has that name or with `--totals`, a table of totals. */
export function chooseLookup(
  projection: Projection,
  name: string | undefined,
  key: string[],
  options: Options,
): Lookup {
  const [indexNames, totalsNames] = [[...projection.indexes.keys()], [...projection.totals.keys()]];
  const refuse = (misplaced: readonly (keyof Options)[], needed: string, known: readonly string[]): void => {
    const given = misplaced.find((option) => options[option] !== undefined);
    if (!given) return;
    throw new IndexTableError('invalid-input', `--${given} needs ${needed} (known: ${known.join(', ') || 'none'})`);
  };
  const wantsTotals = NEED_TOTALS.some((option) => options[option] !== undefined);
  const totals = name === undefined ? undefined : projection.totals.get(name);
  const index = name === undefined || (totals && wantsTotals) ? undefined : projection.indexes.get(name);
  const [either, allNames] = [totalsNames.length > 0 ? 'index or totals' : 'index', [...indexNames, ...totalsNames]];

  if (name !== undefined && !index && !totals) {
    throw unknownName(`Projection "${projection.name}"`, either, name, new Set(allNames));
  }
  if (name !== undefined && options.id !== undefined) {
    throw new IndexTableError('invalid-input', `--id takes no ${either}`);
  }
  if (!index) refuse(NEED_AN_INDEX, 'an index', indexNames);
  if (!totals) refuse(NEED_TOTALS, 'totals', totalsNames);
  if (index) return indexLookup(projection, index, key, options);
  if (totals) return totalsLookup(projection, totals, key, options);
  refuse(NEED_A_KEY, `an ${either}`, allNames);
  return tableLookup(projection, options);
}
