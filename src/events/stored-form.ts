import { IndexTableError } from '../errors.js';
import { checkDates, parse, validate, type Schema } from '../schemas/schema.js';
import { traitsOf } from '../schemas/schema-traits.js';
import { asPlainJson } from '../values/as-plain-json.js';
import { isAboutNow } from '../values/dates.js';
import { thaw } from '../values/freeze.js';
import { groupBy } from '../values/group-by.js';
import { edited, editsBetween, nameOfPath, valueAt, type Edit } from '../values/paths.js';

// The log holds a schema's input, and every reader runs the schema on it again. So what the schema makes up must be
// written into that input, or each reading would differ.

/** A value that no schema accepts. If a schema gives the same output with this in a field, it ignores that field. */
const JUNK = Symbol('junk');

/** What a command stores: its data with defaults filled in, and without the fields that the schema drops. */
export function toStoredForm(schema: Schema, given: unknown): unknown {
  const reading = new Reading(schema, given);
  return reading.confirm(reading.withoutDropped(reading.withDefaults(() => true)));
}

/** What an import stores: all of its data, with those defaults filled in that would differ on the next reading. */
export function toImportedForm(schema: Schema, given: unknown): unknown {
  const reading = new Reading(schema, given);
  if (reading.isPlain) return given;
  const again = reading.outputFor(given);
  const isUnsteady = ({ path, value }: Edit): boolean =>
    isAboutNow(value) || editsBetween(value, valueAt(again, path)).length > 0;
  return reading.confirm(reading.withDefaults(isUnsteady));
}

/** The first output of a schema for some data, which whatever is stored must give again. */
class Reading {
  readonly isPlain: boolean;
  private readonly transforms: boolean;
  private readonly output: unknown;
  private edits: Edit[] | undefined;

  constructor(
    private readonly schema: Schema,
    private readonly given: unknown,
  ) {
    const { invents, transforms, sharesInput } = traitsOf(schema);
    [this.isPlain, this.transforms] = [!invents && !transforms, transforms];
    this.output = parse(schema, sharesInput ? thaw(given) : given);
    checkDates(schema, given, this.output);
  }

  withDefaults(isWanted: (added: Edit) => boolean): unknown {
    if (this.isPlain) return this.given;
    let added = this.changes().filter((edit) => valueAt(this.given, edit.path) === undefined && isWanted(edit));
    if (added.length === 0) return this.given;
    const comeOut = (edits: readonly Edit[], stored: readonly Edit[]): boolean => {
      const output = this.outputFor(edited(this.given, stored));
      return edits.every(({ path, value }) => editsBetween(value, valueAt(output, path)).length === 0);
    };
    if (this.transforms) {
      // A field that a transform works out is no part of the input.
      const derived = new Set(passing(added, (edits) => comeOut(edits, edits.map(asJunk))));
      added = added.filter((edit) => !derived.has(edit));
    }
    const kept = new Set(passing(added, (edits) => comeOut(edits, edits.map(asJson))));
    // Two readings of the clock may well agree, so the final check would miss this one.
    const clock = added.find((edit) => !kept.has(edit) && isAboutNow(edit.value));
    if (clock) throw unsteady(clock);
    return edited(this.given, [...kept].map(asJson));
  }

  withoutDropped(data: unknown): unknown {
    const gone = this.changes().filter(({ path, value }) => value === undefined && typeof path.at(-1) === 'string');
    // A transform may have used a field that its output lacks.
    const areUnread = (edits: readonly Edit[]): boolean =>
      [edits.map(asJunk), edits].every((each) => !this.differenceFor(edited(data, each)));
    const dropped = this.transforms ? passing(gone, areUnread) : gone;
    return dropped.length > 0 ? edited(data, dropped) : data;
  }

  confirm(data: unknown): unknown {
    const difference = this.isPlain && data === this.given ? undefined : this.differenceFor(data);
    if (difference) throw unsteady(difference);
    return data;
  }

  outputFor(data: unknown): unknown {
    try {
      const outcome = validate(this.schema, thaw(data));
      return outcome.issues ? JUNK : outcome.value;
    } catch {
      return JUNK;
    }
  }

  private differenceFor(data: unknown): Edit | undefined {
    return editsBetween(this.output, this.outputFor(data))[0];
  }

  private changes(): Edit[] {
    return (this.edits ??= editsBetween(this.given, this.output));
  }
}

/** The edits that pass the test, found by halving. Those of one field in all of an array's elements go together. */
function passing(edits: readonly Edit[], test: (edits: readonly Edit[]) => boolean): Edit[] {
  const byField = groupBy(edits, ({ path }) => JSON.stringify(path.filter((step) => typeof step === 'string')));
  const among = (fields: readonly Edit[][]): Edit[] => {
    if (fields.length === 0 || test(fields.flat())) return fields.flat();
    const half = fields.length >> 1;
    return half === 0 ? [] : [...among(fields.slice(0, half)), ...among(fields.slice(half))];
  };
  return among([...byField.values()]);
}

function asJunk({ path }: Edit): Edit {
  return { path, value: JUNK };
}

function asJson({ path, value }: Edit): Edit {
  return { path, value: asPlainJson(value) };
}

function unsteady({ path }: Edit): IndexTableError {
  const remedy = 'Give it in the data, and keep clocks and randomness out of transforms';
  return new IndexTableError('invalid-input', `${nameOfPath(path)} would differ each time that it is read. ${remedy}`);
}
