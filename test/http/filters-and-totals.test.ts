import { defineApp, defineEvents, defineProjection } from 'indextable';
import openapiTS, { astToString } from 'openapi-typescript';
import { expect, test } from 'vitest';
import { z } from 'zod';
import market, { history, moved, placed, sales, salesRules } from '../cli/market.config.js';
import { latest, openApp } from '../support/apps.js';
import { times } from '../support/outcomes.js';
import { embedded } from '../support/stores.js';
import { eventsOf, expectProblem, LATEST, served } from './served.js';

const SALES = '/projections/sales';
const where = (conditions: unknown) => `where=${encodeURIComponent(JSON.stringify(conditions))}`;

async function servedMarket(events = history) {
  const client = await served(market);
  await client.app.import(events);
  const get = (path: string) => client.get(`${SALES}/${path}&${LATEST}`);
  const watch = async (path: string) => {
    const pages = eventsOf(await client.open('GET', `${SALES}/${path}&${LATEST}`));
    return async () => (await pages.next()).value;
  };
  const ids = async (index: string, query: string) => {
    const { body, raw } = await get(`indexes/${index}/ids?${query}`);
    return body.items?.join('') ?? raw;
  };
  return { app: client.app, get, watch, ids };
}

test('keys and conditions take the types of their paths, whatever they look like', async () => {
  const { ids } = await servedMarket();
  const cases: [index: string, query: string, found: string][] = [
    // The first request of all, so the samples that tell its type come only with its wait.
    ['bySize', 'key=1', 'bc'],
    ['bySize', 'key=1&from=2024-03-04', 'c'],
    ['byDay', 'key=2', 'b'],
    ['byCity', 'key=01234', 'b'],
    ['bySeller', 'key=007', 'a'],
    ['byDay', where({ 'buyer.city': '01234' }), 'b'],
    ['byDay', where({ 'lines.cents': 300 }), 'b'],
    ['byDay', where({ 'lines.cents': { in: ['300', 50] } }), 'bc'],
    ['byDay', where({ 'lines.sellerId': { all: ['s1', '007'] } }), 'a'],
    ['byDay', where({ placedAt: { from: '2024-03-02', to: '2024-04-03T00:00:00Z' } }), 'b'],
    ['byDay', where({ month: { not: '2024-03' }, 'buyer.city': { not: null } }), 'c'],
    ['byDay', where({ size: '3' }), 'a'],
    ['byDay', where({ due: '2024-03-03' }), 'b'],
    ['byDay', where({ mixed: 1 }), 'bc'],
    ['bySeller', 'key=s1&distinct=false', 'baa'],
    ['bySeller', 'key=s1&distinct=true', 'ba'],
  ];
  for (const [index, query, found] of cases) expect(await ids(index, query), decodeURIComponent(query)).toBe(found);
});

test('list, count, explain and watch take both filters, and give joined rows', async () => {
  const { app, get, watch } = await servedMarket();
  const query = `key=s1&distinct=true&${where({ 'buyer.city': 'Lyon' })}`;
  const found = { items: [{ id: 'a', row: { buyer: { city: 'Lyon' } } }] };
  expect((await get(`indexes/bySeller?${query}`)).body).toMatchObject(found);
  expect((await get(`indexes/bySeller/explain?${query}`)).body).toMatchObject({ ...found, entriesRead: 3 });
  expect((await get(`indexes/bySeller/count?${query}`)).body).toEqual({ count: 1 });
  const next = await watch(`indexes/bySeller/watch?${query}`);
  expect((await next())?.data).toMatchObject(found);
  await app.import([moved('1', 'Nice')]);
  expect((await next())?.data.items).toEqual([]);
});

test('a bad filter or key is refused with its cause', async () => {
  const { get } = await servedMarket();
  const cases: [path: string, cause: string | RegExp][] = [
    ['indexes/byDay?where={status', /where: not valid JSON/],
    [`indexes/byDay?${where([])}`, '"where" must be a JSON object'],
    [`indexes/byDay?${where({ 'buyer.town': 'x' })}`, 'unknown field "buyer.town" (known: buyer.city)'],
    [`indexes/byDay?where={"__proto__":"x"}`, 'unknown field "__proto__"'],
    [`indexes/byDay?${where({ buyer: 'x' })}`, '"buyer" holds objects'],
    [`indexes/byDay?${where({ size: { gt: 1 } })}`, 'unknown option "gt"'],
    [`indexes/byDay?${where({ status: ['open'] })}`, /"status" must be .* or have "in"/],
    [`indexes/byDay?${where({ status: { in: 'open' } })}`, '"in" must be a list'],
    [`indexes/byDay?${where({ 'buyer.city': 1234 })}`, '"buyer.city" is a string, so a number would never match'],
    [`indexes/byDay?${where({ month: 3 })}`, '"month" is a string, so a number would never match'],
    [`indexes/byDay?${where({ 'lines.cents': { in: ['1,5'] } })}`, '"lines.cents" must be a number'],
    [`indexes/byDay?${where({ placedAt: { from: 'March' } })}`, /"placedAt" must be .*, not "March"/],
    ['indexes/byDay?where={"lines.cents":9007199254740993}', 'would be read as 9007199254740992'],
    [`indexes/byDay/watch?${where({ size: { gt: 1 } })}`, 'unknown option "gt"'],
    ['indexes/byDay?distinct=1', '"distinct" must be true or false'],
    ['indexes/byDay/keys?distinct=true', 'unknown parameter "distinct"'],
    ['indexes/bySize?key=many', '"size" must be a number'],
    ['indexes/bySize?prefix=1', '"prefix" needs text, and "size" is a number'],
    ['totals/byMixed?key=1', `declare it in the totals, as in types: { mixed: 'string' }`],
    ['totals/revenue/get?key=2024-03', 'needs all 2 parts'],
    ['totals/revenue/top?key=2024-03', 'The parameter "by" is missing'],
    ['totals/revenue/top?by=cents', 'unknown sum "cents" (known: count, lines.cents)'],
    [`totals/revenue?${where({})}`, 'unknown parameter "where"'],
  ];
  for (const [path, cause] of cases) await expectProblem(get(path), 400, 'invalid-input', cause);
});

test('totals are listed, got and ranked', async () => {
  const { get } = await servedMarket();
  const total = (seller: string, count: number, cents: number) => {
    return { key: ['2024-03', seller], count, sum: { 'lines.cents': cents } };
  };
  const [bond, s1] = [total('007', 1, 900), total('s1', 2, 600)];
  const first = (await get('totals/revenue?key=2024-03&limit=1')).body;
  expect(first.items).toEqual([bond]);
  expect((await get(`totals/revenue?key=2024-03&cursor=${first.cursor}`)).body).toEqual({ items: [s1], cursor: null });
  expect((await get('totals/revenue/get?key=2024-03&key=007')).body).toEqual(bond);
  expect((await get('totals/revenue/top?key=2024-03&by=count')).body).toEqual({ items: [s1, bond] });
  expect((await get('totals/revenue/top?by=lines.cents&limit=1')).body).toEqual({ items: [bond] });
  expect((await get('totals/perSize/get?key=1')).body).toEqual({ key: 1, count: 2, sum: {} });
  expect((await get('totals/all/get?')).body).toEqual({ key: [], count: 3, sum: {} });
  await expectProblem(get('totals/byCity/get?key=Nice'), 404, 'not-found', 'No row has this key in totals "byCity"');
  await expectProblem(get('totals/profit/top?'), 404, 'not-found', 'unknown totals "profit" (known: revenue, byCity');
});

test('before the first row any text finds nothing, and a live query learns the type later', async () => {
  const { app, get, watch } = await servedMarket([]);
  expect((await get('totals/perSize?key=many')).body).toEqual({ items: [], cursor: null });
  const [fitting, unfit] = [await watch('totals/perSize/watch?key=1'), await watch('totals/perSize/watch?key=many')];
  for (const next of [fitting, unfit]) expect((await next())?.data.items).toEqual([]);
  await app.import([placed('a', '1', '2024-03-01', ['s1', 1])]);
  expect((await fitting())?.data.items).toEqual([{ key: 1, count: 1, sum: {} }]);
  expect(await unfit()).toMatchObject({
    event: 'problem',
    data: { detail: expect.stringMatching('must be a number') },
  });
  await app.import([placed('b', '1', '2024-03-01', ['s1', 1])]);
  expect((await fitting())?.data.items).toEqual([{ key: 1, count: 2, sum: {} }]);
});

test.for([
  ['the last of many rows', 1_100, 0],
  ['a large row', 1, 40_000],
] as const)('an added computed field that only %s has still gets its type', async ([, rows, length]) => {
  const [store, row] = [embedded.fresh(), z.object({ isLast: z.boolean(), text: z.string() })];
  const rules = { name: 'notes', version: 1, events: defineEvents({ Noted: row }), row };
  const on = { Noted: (_: unknown, { data }: { data: z.infer<typeof row> }) => data };
  const before = await openApp(defineApp({ projections: [defineProjection({ ...rules, on })] }), { store });
  const data = (n: number) => ({ isLast: n === rows - 1, text: 'x'.repeat(length) });
  await before.import(times(rows, (n) => ({ stream: `n${10_000 + n}`, type: 'Noted', data: data(n) })));
  await before.query('notes').get('n', latest);
  await before.close();

  const notes = defineProjection({
    ...{ ...rules, on },
    computed: { rank: ({ isLast }) => (isLast ? 5 : null) },
    indexes: { byRank: { key: 'rank' } },
  });
  const { get } = await served(defineApp({ projections: [notes] }), {}, { store });
  expect((await get(`/projections/notes/indexes/byRank/count?key=5&${LATEST}`)).body).toEqual({ count: 1 });
});

test('the definitions and the OpenAPI document have the joins and totals', async () => {
  const Part = z.object({
    name: z.string().meta({ id: 'shop/Name' }),
    get parts() {
      return z.array(Part);
    },
  });
  const parts = defineProjection({ ...salesRules, name: 'parts', row: Part, on: {} });
  const joins = { twin: { from: parts, by: 'name', copy: ['name', 'parts'] } } as const;
  const kits = defineProjection({ ...salesRules, name: 'kits', row: Part, on: {}, joins });
  const { get } = await served(defineApp({ projections: [sales, kits] }));

  const [outline] = (await get('/definitions')).body.projections;
  expect(outline).toMatchObject({
    joins: [{ name: 'buyer', from: 'buyers', by: 'buyerId', copy: ['city'] }],
    computed: ['day', 'due', 'mixed', 'month', 'size'],
    row: { required: expect.arrayContaining(['buyer']) },
  });
  expect(outline.totals[0]).toEqual({
    ...{ name: 'revenue', key: ['month', 'lines.sellerId'], sum: ['lines.cents'] },
    where: [{ field: 'status', not: 'void' }],
    parts: [{ field: 'month' }, { field: 'lines.sellerId', type: 'string' }],
  });

  // It refuses a reference that leads nowhere, and an id that two operations share.
  const types = astToString(await openapiTS((await get('/openapi.json')).body)).replace(/\/\*\*.*?\*\/|\s/gs, '');
  const operation = (id: string) => types.split(`"${id}":{parameters`)[1]?.split('default:')[0];
  expect(types).toMatch(/salesRow:\{.*?buyer:\{city:string;\}\|null;/);
  expect(operation('sales.byDay.list')).toMatch(/where\?:string;distinct\?:boolean;.*row:\{buyer:\{city:string/);
  expect(operation('sales.totals.revenue.top')).toMatch(/by:"count"\|"lines.cents";.*sum:\{"lines.cents":number;/);
});
