import { digest, encodePart } from '../keys/key-codec.js';
import type { IndexDefinition, IndexLayout } from './index-definition.js';

export type Fingerprints = {
  /** The same for two definitions whose tables are alike in every way. */
  readonly fingerprint: string;
  /** The same for two definitions with the same rows, whatever their indexes and partitions. */
  readonly rowsFingerprint: string;
};

interface Fingerprinted {
  readonly name: string;
  readonly version: number;
  readonly categories: readonly string[];
  readonly handlers: ReadonlyMap<string, { readonly type: string }>;
  readonly indexes: ReadonlyMap<string, IndexDefinition>;
  readonly partitions: number;
}

export function fingerprintsOf({
  name,
  version,
  categories,
  handlers,
  indexes,
  partitions,
}: Fingerprinted): Fingerprints {
  const types = [...handlers].map(([stored, { type }]) => (stored === type ? type : [stored, type]));
  const rows = [name, version, categories.toSorted(), types];
  const layouts = [...indexes.values()].map((index) => describe(index.layout)).sort();
  return {
    rowsFingerprint: digest(JSON.stringify(rows)),
    fingerprint: digest(JSON.stringify([rows, layouts, partitions])),
  };
}

function describe({ name, key, sort, where, copy, caseless }: IndexLayout): string {
  return JSON.stringify([name, key, sort, where.map(({ field, value }) => [field, encodePart(value)]), copy, caseless]);
}
