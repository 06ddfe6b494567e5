import { z } from 'zod';
import { IndexTableError, type ErrorCode } from '../../errors.js';
import { limits } from '../../limits.js';
import { checkNames, unknownName } from '../../schemas/check-options.js';
import {
  fieldNamesOf,
  isKeyType,
  schemasOfField,
  typesOf,
  type JsonSchema,
  type KeyType,
} from '../../schemas/json-schema.js';
import { fieldOf, listOf } from '../../values/plain-data.js';

/** By path, for those that the row's schema does not describe. */
export type DeclaredTypes = Readonly<Partial<Record<string, KeyType>>>;

export const someTypes = z
  .record(z.string(), z.custom(isKeyType))
  .optional()
  .describe(`an object of 'string', 'number', 'boolean' or 'date'`);

/** What is known of a row's paths, as far as its schema's library can tell. */
export class RowShape {
  private readonly root: JsonSchema;

  constructor(
    readonly schema: JsonSchema | undefined,
    readonly computed: readonly string[] = [],
  ) {
    this.root = schema ?? {};
  }

  /** Nothing, where the row may have any. */
  get fields(): string[] | undefined {
    return fieldNamesOf(this.root);
  }

  checkFields(owner: string, fields: readonly string[]): void {
    checkNames(owner, 'field', fields, this.fields);
  }

  /** False only for a path that the schema rules out. */
  has(path: string): boolean {
    return !this.follow(path).stranger;
  }

  /** Refuses a path that the row lacks, or whose values no key can hold. */
  checkKeyPath(owner: string, path: string, code: ErrorCode = 'invalid-definition'): void {
    if (path.split('.', limits.nesting + 1).length > limits.nesting) {
      throw new IndexTableError(code, `${owner}: a path may have at most ${limits.nesting} steps`);
    }
    const { schemas, stranger } = this.follow(path);
    if (stranger) throw unknownName(owner, 'field', path, stranger.known, code);
    if (typesOf(schemas).join() !== 'object') return;
    const problem = `"${path}" holds objects, but a key is made of strings, numbers, booleans and dates`;
    throw new IndexTableError(code, `${owner}: ${problem}`);
  }

  /** Refuses a path whose values are surely of none of some types. */
  checkType(owner: string, path: string, wanted: readonly KeyType[]): void {
    this.checkKeyPath(owner, path);
    const types = this.typesAt(path);
    if (types.length === 0 || wanted.some((type) => types.includes(type))) return;
    const problem = `"${path}" is a ${types.join(' or a ')}, but must be a ${wanted.join(' or a ')}`;
    throw new IndexTableError('invalid-definition', `${owner}: ${problem}`);
  }

  /** The types that a path's values may have, besides null. None, where that is unknown. */
  typesAt(path: string, declared: DeclaredTypes = {}): readonly KeyType[] {
    const described = typesOf(this.follow(path).schemas);
    return described.length > 0 && described.every(isKeyType) ? described : listOf(fieldOf(declared, path));
  }

  /** `stranger` is set where a step leads nowhere, with the paths that might have been meant. */
  private follow(path: string): { schemas: readonly JsonSchema[]; stranger?: { known: readonly string[] } } {
    const { root, computed } = this;
    if (computed.includes(path)) return { schemas: [] };
    const whole = schemasOfField(root, [root], path);
    if (whole.length > 0) return { schemas: whole };
    let [schemas, before] = [[root], ''];
    for (const step of path.split('.')) {
      const fields = fieldNamesOf(root, schemas);
      if (fields && !fields.includes(step)) {
        const known = before ? fields.map((field) => before + field) : [...fields, ...computed];
        return { schemas: [], stranger: { known } };
      }
      [schemas, before] = [schemasOfField(root, schemas, step), `${before}${step}.`];
      if (schemas.length === 0) break;
    }
    return { schemas };
  }
}
