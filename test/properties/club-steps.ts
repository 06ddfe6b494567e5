import fc from 'fast-check';
import type { Command } from './club-model.js';
import { PLANS, type Fact } from './club.js';
import type { Branch } from './nested-loops.js';

// Random things to do to the club. With so few values, streams often share rows, emails and idempotency keys.

export const EMAILS = ['a@x', 'b@x', 'c@x', 'd@x', 'e@x', 'f@x', 'g@x', 'h@x'];
const IDS = [...'0123456789'];
export const MEMBERS = IDS.map((id) => `member-${id}`);

const anyMember = fc.constantFrom(...MEMBERS);
const anyOrder = fc.constantFrom(...IDS.map((id) => `order-${id}`));
const [email, city] = [fc.constantFrom(...EMAILS, 'A@x', 'B@x'), fc.constantFrom('Oslo', 'Rome', 'Lima', 'Bern')];
const [memberId, cents] = [fc.constantFrom(...IDS), fc.constantFrom(-7, -3, 0, 2, 5, 9)];

const record = <Fields>(fields: { [Name in keyof Fields]: fc.Arbitrary<Fields[Name]> }) =>
  fc.record(fields, { noNullPrototype: true }) as fc.Arbitrary<Fields>;
const some = (fields: Record<string, fc.Arbitrary<string | number>>) =>
  fc
    .record(fields, { noNullPrototype: true, requiredKeys: [] })
    .filter((drawn) => Object.keys(drawn).length > 0) as fc.Arbitrary<Branch>;

const actOf = (name: Command['name'], type: string, stream: fc.Arbitrary<string>, data: fc.Arbitrary<Branch>) =>
  record({ name: fc.constant(name), type: fc.constant(type), stream, data });

const anyAct = fc.oneof(
  { weight: 4, arbitrary: actOf('SetProfile', 'ProfileSet', anyMember, record({ email, city })) },
  { weight: 1, arbitrary: actOf('Leave', 'Left', anyMember, record({})) },
  { weight: 3, arbitrary: actOf('Pay', 'Paid', anyMember, record({ city, cents })) },
  {
    weight: 3,
    arbitrary: actOf('SetOrder', 'OrderSet', anyOrder, record({ memberId, address: record({ city }), cents })),
  },
);

const anyKey = fc.option(fc.constantFrom(...'klmnopqrstuv'), { freq: 2, nil: undefined });
const anyCommand = fc
  .tuple(anyAct, anyKey)
  .map(([{ name, stream, data }, key]): Command => ({ name, stream, data, key }));

export const anyEvents = (minLength: number) =>
  fc.array(
    anyAct.map(({ stream, type, data }): Fact => ({ stream, type, data })),
    { minLength, maxLength: minLength + 15, size: 'max' },
  );

const anyStream = fc.oneof(anyMember, anyMember, anyOrder, fc.constantFrom('member-nobody', 'other-1'));
const anyErasure = record({ erase: fc.oneof(anyStream, fc.array(anyStream, { maxLength: 3 })), twice: fc.boolean() });
const anyRedaction = fc.oneof(
  record({ redact: anyMember, changes: record({ ProfileSet: some({ email, city }) }) }),
  record({ redact: anyMember, changes: record({ ProfileSet: some({ email }), Paid: some({ city, cents }) }) }),
  record({ redact: anyOrder, changes: record({ OrderSet: some({ memberId, 'address.city': city, cents }) }) }),
);

const anyProjection = fc.constantFrom(...Object.keys(PLANS));

// A row takes some 500 bytes, so the small caches hold a few rows or none.
export const anyTuning = record({
  batchEvents: fc.constantFrom(3, 20, 10_000),
  cacheBytes: fc.constantFrom(1, 3_000, 10_000_000),
  rebuildBytes: fc.constantFrom(1, 3_000, 10_000_000),
});

export const anyLayouts = (mayBeInline: boolean) => {
  const layoutOf = (name: string) => {
    const inline = name === 'members' ? fc.constant(true) : fc.constantFrom(false, false, !PLANS[name]!.onError);
    const partitions = fc.integer({ min: name === 'orders' ? 2 : 1, max: 3 });
    return record({ partitions, inline: mayBeInline ? inline : fc.constant(false) });
  };
  return record(Object.fromEntries(Object.keys(PLANS).map((name) => [name, layoutOf(name)])));
};

/** `slow` adds the steps after which an erasure waits for seconds, until an old generation can be dropped. */
export const anyStepWith = ({ redacts, slow }: { redacts: boolean; slow: boolean }) =>
  fc.oneof(
    { weight: 10, arbitrary: record({ commands: fc.array(anyCommand, { minLength: 2, maxLength: 8 }) }) },
    { weight: 6, arbitrary: record({ import: anyEvents(1) }) },
    { weight: 6, arbitrary: anyErasure },
    { weight: redacts ? 7 : 0, arbitrary: anyRedaction },
    { weight: 3, arbitrary: record({ pauseOrResume: anyProjection }) },
    { weight: 4, arbitrary: record({ compare: fc.constant(true) }) },
    { weight: 1, arbitrary: record({ restart: anyTuning }) },
    { weight: slow ? 1 : 0, arbitrary: record({ rebuild: anyProjection }) },
  );

export type Drawn<Any> = Any extends fc.Arbitrary<infer Value> ? Value : never;
export type Step = Drawn<ReturnType<typeof anyStepWith>>;
