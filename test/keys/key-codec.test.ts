import fc from 'fast-check';
import { expect, test } from 'vitest';
import { bucketOf } from '../../src/keys/bucket.js';
import { caseless } from '../../src/keys/caseless.js';
import { encodeKey, encodePrefix, encodeText, ORDERED_BYTES } from '../../src/keys/key-codec.js';
import { compareKeys, isWithin, startingWith, under } from '../../src/keys/key-range.js';
import { MAX_KEY_BYTES } from '../../src/store/store.js';
import { compareLists, type Value } from '../properties/plain-model.js';
import { seed } from '../support/seed.js';

const runs = { seed, numRuns: 5_000 };

// The characters that the codec itself uses, and those at the edges of UTF-8 and UTF-16.
const awkward = [
  '\0',
  '\x1f',
  ' ',
  '!',
  '"',
  '#',
  "'",
  '_',
  '~',
  '0',
  'a',
  'é',
  '\ud7fe',
  '\ud7ff',
  '\ud800',
  '\udfff',
  '\ue000',
  '\uffff',
  '😀',
  '\u{10fffe}',
  '\u{10ffff}',
];
const anyText = fc.string({ unit: fc.constantFrom(...awkward), maxLength: 4 });
const anyNumber = fc.oneof(
  fc.double({ noNaN: true, noDefaultInfinity: true }),
  fc.integer({ min: -120, max: 120 }).map((n) => n / 10),
);
const anyDate = fc.oneof(
  fc.date({ noInvalidDate: true }),
  fc.date({ min: new Date('-000002'), max: new Date('+010001'), noInvalidDate: true }),
);
const anyPart = fc.oneof(fc.constantFrom(null, true, false), anyNumber, anyDate, anyText);
const anyParts = fc.array(anyPart, { maxLength: 2 });
const pairOf = <Type>(arbitrary: fc.Arbitrary<Type>) => fc.tuple(arbitrary, arbitrary);

test('keys compare as their tuples do, and are equal only for equal tuples', () => {
  const rivals = fc.oneof(...[anyText, anyNumber, anyDate, anyPart].map(pairOf<Value>));
  fc.assert(
    fc.property(anyParts, rivals, pairOf(anyParts), (start, parts, ends) => {
      const [one, other] = [0, 1].map((side) => [...start, parts[side]!, ...ends[side]!]);
      expect(compareKeys(encodeKey(...one!), encodeKey(...other!))).toBe(compareLists(one!, other!));
    }),
    runs,
  );
});

test('a range holds exactly the keys with its leading part, or its prefix', () => {
  fc.assert(
    fc.property(anyText, fc.boolean(), anyText, anyParts, (start, extend, more, rest) => {
      const text = extend ? start + more : more;
      const key = encodeKey(text, ...rest);
      const hasPrefix = [...text].slice(0, [...start].length).join('') === start;
      expect(isWithin(under(start), key)).toBe(text === start);
      expect(isWithin(startingWith(encodePrefix(start)), key)).toBe(hasPrefix);
    }),
    runs,
  );
});

test('long texts never collide, keep their order for the first bytes, and fit every store', () => {
  const anyLength = fc.constantFrom(62, 63, 84, 126, 250, 253, 255, 256, 2_000);
  const anyStart = fc.tuple(fc.constantFrom(...awkward), anyLength).map(([unit, length]) => unit.repeat(length));
  fc.assert(
    fc.property(anyStart, pairOf(anyText), fc.nat(9), (start, ends, others) => {
      const [one, other] = ends.map((end) => start + end) as [string, string];
      const keyOf = (text: string) => encodeKey(...Array<string>(others).fill(start), text);
      expect(keyOf(one) === keyOf(other)).toBe(one === other);
      expect(Buffer.byteLength(keyOf(one))).toBeLessThanOrEqual(MAX_KEY_BYTES);
      expect(keyOf(one).isWellFormed() && !keyOf(one).includes('\0')).toBe(true);

      const firstBytes = (text: string) => Buffer.from(text).subarray(0, ORDERED_BYTES);
      if (firstBytes(one).equals(firstBytes(other))) return;
      expect(compareKeys(encodeText(one), encodeText(other))).toBe(compareLists([one], [other]));
    }),
    { ...runs, numRuns: 2_000 },
  );
});

test('keys are readable, and stay as stored data has them', () => {
  expect(encodeKey('New York', 12.5, -3, new Date(0), true, null)).toBe(
    "'New!_York #p501:1.25 #m500:6~ %1970-01-01T00:00:00.000Z !true ! ",
  );
  expect(encodeKey(-0)).toBe(encodeKey(0));
});

test.for([
  ['Straße', 'STRASSE'],
  ['é', 'E\u0301'],
  ['ΟΔΟΣ', 'οδος'],
  ['\u212a', 'k'],
  ['ﬁ', 'FI'],
])('%s and %s are one caseless key', ([one, other]) => {
  expect(caseless(one!)).toBe(caseless(other!));
});

test('accents and the dotless i keep caseless keys apart', () => {
  expect(new Set(['i', 'í', 'ı', 'İ'].map(caseless)).size).toBe(4);
});

test('ids that count up spread evenly over partitions', () => {
  const sizes = Array<number>(8).fill(0);
  for (let id = 0; id < 8_000; id++) sizes[bucketOf(`user${id}`, 8)]!++;
  expect(sizes.filter((size) => Math.abs(size - 1_000) > 120)).toEqual([]);
});
