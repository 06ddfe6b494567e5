import { encodeKey } from '../keys/key-codec.js';
import { under } from '../keys/key-range.js';
import type { ComputedField } from '../projections/computed.js';
import type { RowState } from '../projections/row-state.js';
import type { KeyType } from '../schemas/json-schema.js';
import { bytesOf } from '../values/freeze.js';
import { listOf, type Data, type Fields } from '../values/plain-data.js';
import type { GenerationTables } from './generation-tables.js';
import type { SideChanges } from './row-batch.js';

const SAMPLES_PER_LABEL = 4;
const SAMPLE_BYTES = 32 * 1024;

/** What a handler once made of an event. `join` is set for a handler of the projection that is joined. */
export type HandlerSample = Readonly<
  Record<'id' | 'type' | 'event', string> & Record<'before' | 'after', Fields | null> & { join?: string }
>;

/** What a computed field once made of a row. */
export type ComputedSample = {
  readonly label: string;
  readonly id: string;
  readonly row: Fields;
  readonly value: Data;
};

/** Of a row that is too large to keep, only the types of what a computed field made of it. */
type TypesSample = { readonly label: string; readonly types: readonly KeyType[] };

/** Other code that makes something else of a sample needs another `version`. */
export type Sample = HandlerSample | ComputedSample | TypesSample;

/** The samples of one partition, or of all. */
export async function samplesIn({ side }: GenerationTables, ...partition: [number] | []): Promise<Sample[]> {
  return (await side.all(under('witness', ...partition))).map(({ value }) => value as Sample);
}

/** The changes that take some samples out. Of a computed field's, the types stay, as text is read by them. */
export async function withoutSamples(
  { side }: GenerationTables,
  isDue: (sample: HandlerSample | ComputedSample) => boolean,
): Promise<SideChanges> {
  const changes: SideChanges = new Map();
  for (const { key, value } of await side.all(under('witness'))) {
    const sample = value as Sample;
    if ('types' in sample || !isDue(sample)) continue;
    changes.set(key, isOfHandler(sample) ? null : { label: labelOfTypes(sample.label), types: typesIn(sample.value) });
  }
  return changes;
}

export function isOfHandler(sample: Sample): sample is HandlerSample {
  return 'event' in sample;
}

/** No event type starts with `$`. */
export function labelOfHandler(type: string, join: string | undefined): string {
  return join === undefined ? type : `$${join} ${type}`;
}

/** Each of a definition's computed fields that the tables have. One that is removed and added again gets a new label. */
export function labelledFields(tables: GenerationTables, fields: readonly ComputedField[]): [string, ComputedField][] {
  return fields.flatMap((field): [string, ComputedField][] => {
    const stored = tables.derived.find(({ record }) => record.kind === 'failures' && record.layout.name === field.name);
    return stored ? [[`$${field.name}.${stored.record.annex ?? 0}`, field]] : [];
  });
}

/** The types that a computed field was seen to give. None only while no row has had a value. */
export function typesSampled(samples: readonly Sample[], label: string): KeyType[] {
  const types = samples.flatMap((sample) => {
    if ('types' in sample) return sample.label === labelOfTypes(label) ? sample.types : [];
    return 'row' in sample && sample.label === label ? typesIn(sample.value) : [];
  });
  return [...new Set(types)];
}

/** Keeps the first few samples of each handler and computed field in a partition. */
export class Sampler {
  private readonly stored = new Map<string, number>();
  private taken = new Map<string, number>();

  constructor(
    private readonly partition: number,
    stored: readonly Sample[],
    private readonly fields: readonly (readonly [label: string, field: ComputedField])[],
  ) {
    this.count(stored);
    this.forgetUncommitted();
  }

  wants(label: string, bytes: number): boolean {
    return (this.taken.get(label) ?? 0) < SAMPLES_PER_LABEL && bytes <= SAMPLE_BYTES;
  }

  take(sample: Sample, side: SideChanges): void {
    const label = labelOf(sample);
    const taken = this.taken.get(label) ?? 0;
    this.taken.set(label, taken + 1);
    side.set(encodeKey('witness', this.partition, label, taken), sample);
  }

  /** Takes a joined row. Without `bytes`, it measures those that it needs to. */
  sampleComputed(
    { id, row, bytes }: Pick<RowState, 'row'> & { readonly id: string; readonly bytes?: number },
    side: SideChanges,
  ): void {
    for (const [label, field] of this.fields) {
      if (!row || !(this.wants(label, bytes ?? 0) || this.wantsTypes(label, bytes ?? 0))) continue;
      const value = field.valueIn(row);
      const types = typesIn(value);
      if (types.length === 0) continue;
      bytes ??= bytesOf(row);
      if (this.wants(label, bytes)) this.take({ label, id, row, value }, side);
      else if (this.wantsTypes(label, bytes)) this.take({ label: labelOfTypes(label), types }, side);
    }
  }

  committed(side: SideChanges): void {
    this.count([...side.values()].filter((value): value is Sample => !!value && ('type' in value || 'label' in value)));
  }

  /** So that a sample whose commit failed is taken again. */
  forgetUncommitted(): void {
    this.taken = new Map(this.stored);
  }

  private wantsTypes(label: string, bytes: number): boolean {
    return bytes > SAMPLE_BYTES && this.wants(labelOfTypes(label), 0);
  }

  private count(samples: readonly Sample[]): void {
    for (const label of samples.map(labelOf)) this.stored.set(label, (this.stored.get(label) ?? 0) + 1);
  }
}

function labelOf(sample: Sample): string {
  return isOfHandler(sample) ? labelOfHandler(sample.type, sample.join) : sample.label;
}

/** A label of their own, so that they leave room for samples that can show changed code. */
function labelOfTypes(label: string): string {
  return `${label}.types`;
}

function typesIn(value: Data): KeyType[] {
  const types = listOf(value).flatMap((each) => (each === null ? [] : each instanceof Date ? 'date' : typeof each));
  return [...new Set(types as KeyType[])];
}
