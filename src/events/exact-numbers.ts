import { compareNumber, isInteger, LosslessNumber, parse } from 'lossless-json';
import { outputOf, pathOf, validate, type Schema } from '../schemas/schema.js';
import { edited, editsBetween, nameOfPath, valueAt, type Path } from '../values/paths.js';

interface LargeNumber {
  readonly path: Path;
  readonly digits: string;
  /** The forms that are left to offer to the schema, the next one first. */
  readonly forms: unknown[];
}

/**
 * Parses JSON that has whole numbers beyond 2^53. Each becomes what the schema takes without losing a digit: text or a
 * bigint, or a number if that prints the same. Throws where the schema takes none of them.
 */
export function withExactNumbers(json: string, schema?: Schema): unknown {
  const rounded: unknown = JSON.parse(json);
  const parseNumber = (digits: string): unknown =>
    Math.abs(Number(digits)) > Number.MAX_SAFE_INTEGER ? new LosslessNumber(digits) : Number(digits);
  const exact = parse(json, null, { parseNumber, onDuplicateKey: ({ newValue }) => newValue });
  const numbers = editsBetween(rounded, exact).flatMap(({ path, value }): LargeNumber[] => {
    if (!(value instanceof LosslessNumber)) return [];
    const digits = value.toString();
    const forms: unknown[] = isInteger(digits) ? [digits, BigInt(digits)] : [digits];
    return [{ path, digits, forms: isExact(Number(digits), digits) ? [Number(digits), ...forms] : forms }];
  });

  for (;;) {
    const offered = numbers.map(({ path, forms }) => ({ path, value: forms[0] }));
    const data = edited(rounded, offered);
    if (!schema) return data;
    const outcome = validate(schema, edited(data, []));
    const refused = new Set(outcome.issues?.map((issue) => pathOf(issue).join()));
    const isUnfit = ({ path, digits }: LargeNumber): boolean => {
      if (outcome.issues) return [...path, ''].some((_, length) => refused.has(path.slice(0, length).join()));
      const output = valueAt(outcome.value, path);
      return (typeof output === 'number' || typeof output === 'bigint') && !isExact(output, digits);
    };
    const unfit = numbers.filter(isUnfit);
    if (unfit.length === 0) return (outputOf(outcome), data);
    for (const { path, forms } of unfit) {
      forms.shift();
      if (forms.length > 0) continue;
      throw new RangeError(
        `${nameOfPath(path)} is a whole number beyond 2^53, so its schema must take text or a bigint`,
      );
    }
  }
}

function isExact(number: number | bigint, digits: string): boolean {
  return Number.isFinite(Number(number)) && compareNumber(String(number), digits) === 0;
}
