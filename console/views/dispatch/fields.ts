import { messageOf } from '../../../src/errors.js';
import type { JsonSchema } from '../../../src/schemas/json-schema.js';
import { isRecord } from '../../../src/values/plain-data.js';
import type { Entries } from './draft.js';
import { LOCAL_ZONE, readText } from './read-text.js';
import { variantsOf, type Variant } from './variants.js';

/** A schema and what has been entered for it: all that is needed to draw a field, and to send it. */
export interface Field extends Slot {
  /** Names its entries. */
  readonly id: string;
  readonly variants: readonly Variant[];
  /** Whether there is a choice to make among the variants. */
  readonly isChoice: boolean;
  readonly variant?: Variant;
  readonly children: readonly Field[];
  /** Left out where the field is. */
  readonly value?: unknown;
  readonly error?: string;
}

/** Where a field stands. */
interface Slot {
  readonly label: string;
  readonly schema: JsonSchema;
  readonly isRequired: boolean;
  /** In the form. An element keeps its step when one before it is removed. */
  readonly steps: readonly string[];
  /** In the input, as the server's issues give it. */
  readonly path: readonly string[];
  /** Set for an element of a list, or a field that the operator has named. */
  readonly addedAs?: 'element' | 'named';
}

/** `empty` says that the text or the list is meant to be, and `added` lists the steps of the elements. */
export type Part = 'variant' | 'text' | 'zone' | 'empty' | 'added' | 'name';

export function entryOf({ id }: Pick<Field, 'id'>, part: Part): string {
  return `${id} ${part}`;
}

export function addedIn(entries: Entries, field: Pick<Field, 'id'>): string[] {
  return entries[entryOf(field, 'added')]?.split(',').filter(Boolean) ?? [];
}

export function allIn(field: Field): Field[] {
  return [field, ...field.children.flatMap(allIn)];
}

/** Nothing that was left untouched gets a value: it is left out or, where it is required, has an error. */
export function formOf(root: JsonSchema, entries: Entries): Field {
  const idOf = (steps: readonly string[]): string => JSON.stringify(steps);

  const fieldAt = (slot: Slot): Field => {
    const [id, variants] = [idOf(slot.steps), variantsOf(slot.schema, root)];
    const [first, second] = variants;
    const isChoice = !!second || (!slot.isRequired && (first?.kind === 'constant' || first?.kind === 'object'));
    const variant = isChoice ? variants.find(({ label }) => label === entries[entryOf({ id }, 'variant')]) : first;
    const field = { ...slot, id, variants, isChoice, variant, children: [] };
    if (!variant) return { ...field, error: slot.isRequired ? 'Choose one' : undefined };
    if (variant.kind === 'constant') return { ...field, value: variant.schema.const };
    if (variant.kind === 'object') return objectAt(field, variant.schema);
    return variant.kind === 'list' ? listAt(field, variant.schema) : textAt(field, variant);
  };

  const whenEmpty = (field: Field, value: unknown, error: string): Field => {
    if (value !== undefined && entries[entryOf(field, 'empty')]) return { ...field, value };
    return field.isRequired || field.isChoice ? { ...field, error } : field;
  };

  const textAt = (field: Field, { kind }: Variant): Field => {
    const text = entries[entryOf(field, 'text')];
    if (!text) return whenEmpty(field, kind === 'text' ? '' : undefined, 'Fill this in');
    try {
      return { ...field, value: readText(kind, text, entries[entryOf(field, 'zone')] ?? LOCAL_ZONE) };
    } catch (error) {
      return { ...field, error: messageOf(error) };
    }
  };

  const listAt = (field: Field, { items = {}, prefixItems = [] }: JsonSchema): Field => {
    const fixed = (prefixItems as JsonSchema[]).map((schema, at) => ({ schema, step: `#${at}` }));
    const added = addedIn(entries, field).map((step) => ({ schema: items, step, addedAs: 'element' as const }));
    const children = [...fixed, ...added].map(({ step, ...rest }, at) =>
      fieldAt({
        ...rest,
        label: `${field.label} ${at + 1}`,
        isRequired: true,
        steps: [...field.steps, step],
        path: [...field.path, String(at)],
      }),
    );
    if (children.length === 0) return whenEmpty(field, [], 'This list is empty');
    // A tuple that may be left out is, until something is entered.
    const isLeftOut =
      !field.isRequired && !field.isChoice && added.length === 0 && children.every((child) => !isTouched(child));
    if (isLeftOut) return { ...field, children: children.map((child) => ({ ...child, error: undefined })) };
    return { ...field, children, value: children.map(({ value }) => value) };
  };

  const isTouched = (field: Field): boolean =>
    allIn(field).some((each) => entries[entryOf(each, 'text')] || entries[entryOf(each, 'variant')]);

  const objectAt = (
    field: Field,
    { properties = {}, required = [], additionalProperties: others }: JsonSchema,
  ): Field => {
    const at = (step: string, name: string): Pick<Slot, 'steps' | 'path'> => ({
      steps: [...field.steps, step],
      path: [...field.path, name],
    });
    const declared = Object.entries(properties).map(([name, schema]) =>
      fieldAt({ label: name, schema, isRequired: required.includes(name), ...at(`.${name}`, name) }),
    );
    const named = addedIn(entries, field).map((step) => {
      const name = entries[entryOf({ id: idOf([...field.steps, step]) }, 'name')] ?? '';
      const schema = isRecord(others) ? others : {};
      return fieldAt({ label: name || 'value', schema, isRequired: true, addedAs: 'named', ...at(step, name) });
    });
    const children = [...declared, ...named].map((child, index, all) => {
      const isFirst = all.findIndex(({ path }) => path.at(-1) === child.path.at(-1)) === index;
      return child.addedAs && !(isFirst && child.path.at(-1))
        ? { ...child, error: 'Give it a name of its own' }
        : child;
    });
    const given = children.filter(({ value }) => value !== undefined);
    return { ...field, children, value: Object.fromEntries(given.map(({ path, value }) => [path.at(-1), value])) };
  };

  return fieldAt({ label: 'Input', schema: root, isRequired: true, steps: [], path: [] });
}
