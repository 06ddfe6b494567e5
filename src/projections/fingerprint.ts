import { digest } from '../keys/key-codec.js';
import { describe, type DerivedLayout } from './derived-layout.js';
import type { Join } from './joins/join.js';
import type { RowRules } from './row-rules.js';

export type Fingerprints = {
  /** The same for two definitions whose tables are alike in every way. */
  readonly fingerprint: string;
  /** The same for two definitions with the same rows, whatever derives from those and whatever their partitions. */
  readonly rowsFingerprint: string;
};

/** What a definition asks of the generation that it uses. */
export type Needs = {
  readonly rowsFingerprint: string;
  readonly partitions: number;
  readonly inline: boolean;
  /** The digests of its derived tables. */
  readonly tables: readonly string[];
  /** The names of the computed fields that it has the code for. */
  readonly computed: readonly string[];
};

/**
 * A definition as a heartbeat shows it. Only 0.1.0 has `rowsFingerprint` at the top, and it has no `needs`.
 * If it found one there, it would leave its own generation to a process that keeps another.
 */
export type Outline = { readonly fingerprint: string; readonly rowsFingerprint?: string; readonly needs?: Needs };

export function rowsFingerprintOf({ needs, rowsFingerprint }: Outline): string | undefined {
  return needs?.rowsFingerprint ?? rowsFingerprint;
}

export function fingerprintsOf(
  rules: RowRules,
  joins: readonly Join[],
  derived: readonly DerivedLayout[],
  partitions: number,
): Fingerprints {
  const joined = joins.map(({ name, by, copy, from }) => [name, by, copy, describeRules(from)]);
  const rows = [...describeRules(rules), ...joined];
  return {
    rowsFingerprint: digest(JSON.stringify(rows)),
    fingerprint: digest(JSON.stringify([rows, derived.map(describe).sort(), partitions])),
  };
}

function describeRules({ name, version, categories, handlers }: RowRules): unknown[] {
  const types = [...handlers].map(([stored, { type }]) => (stored === type ? type : [stored, type]));
  return [name, version, categories.toSorted(), types];
}
