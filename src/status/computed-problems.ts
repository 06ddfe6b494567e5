import { EVERY_KEY } from '../keys/key-range.js';
import type { ComputeFailure } from '../projections/computed.js';
import type { Projection } from '../projections/define-projection.js';
import type { GenerationTables } from '../tables/generation-tables.js';
import { counted } from '../text/wording.js';

/** One for each of a definition's computed fields that fails for some row. */
export async function computedProblemsOf({ name, derived }: Projection, tables: GenerationTables): Promise<string[]> {
  const problems = derived.map(async ({ kind, layout, digest }) => {
    const reader = kind === 'failures' ? tables.find(digest)?.reader : undefined;
    const first = (await reader?.scan(EVERY_KEY, 1))?.items[0]?.value as ComputeFailure | undefined;
    if (!reader || !first) return [];
    const rows = counted(await reader.count(EVERY_KEY), 'row');
    const example = `such as ${JSON.stringify(first.id)}: ${first.error}`;
    return [
      `Projection "${name}": its computed field "${layout.name}" fails and counts as null for ${rows}, ${example}`,
    ];
  });
  return (await Promise.all(problems)).flat();
}
