import type { Aggregate, EventOf, Frozen, Page, Projection, RecordedEvent, TableQueries } from 'indextable';
import { expectTypeOf } from 'vitest';
import { customers, orders as joinedOrders } from './marketplace.js';
import { app, order, orders, type events, type Row } from './shop.js';

// An aggregate's events are told apart by their type.
for await (const event of app.read(order, 'o1', { from: 1 })) {
  expectTypeOf(event).toEqualTypeOf<EventOf<typeof events>>();
  if (event.type === 'Placed') expectTypeOf(event.data.placedAt).toEqualTypeOf<Date>();
  // @ts-expect-error no such type
  void (event.type === 'Payed');
}
// @ts-expect-error an aggregate needs an id
app.read(order);
// @ts-expect-error a stream's name has its id in it
app.read('order', 'o1');

// Where no definition tells, an event may be any.
expectTypeOf(app.read('order-o1')).toEqualTypeOf<AsyncIterable<RecordedEvent>>();
expectTypeOf(app.read(order as Aggregate, 'o1')).toEqualTypeOf<AsyncIterable<RecordedEvent>>();
expectTypeOf(app.readAll({ after: 'a1', types: ['Paid'] })).toEqualTypeOf<AsyncIterable<RecordedEvent>>();
for await (const { event, after } of app.query('orders').history('o1')) {
  expectTypeOf(event).toEqualTypeOf<RecordedEvent>();
  expectTypeOf(after).toEqualTypeOf<unknown>();
}

expectTypeOf(await app.load(order, 'o1', { asOf: new Date() })).toEqualTypeOf(await app.load(order, 'o1'));
await app.load(order, 'o1', { asOf: 'a1' });
// @ts-expect-error a number is neither a time nor a position
await app.load(order, 'o1', { asOf: 1 });

// A history has the events that the projection handles, and rows without their joins.
for await (const step of app.query(orders).history('o1')) {
  expectTypeOf(step.event).toEqualTypeOf<EventOf<typeof events>>();
  expectTypeOf(step.before).toEqualTypeOf<Frozen<Row> | null>();
  expectTypeOf(await app.query(orders).historyPage('o1', { cursor: null })).toEqualTypeOf<Page<typeof step>>();
}
for await (const { event } of app.query(customers).history(7)) expectTypeOf(event.type).toEqualTypeOf<'Registered'>();
for await (const { after } of app.query(joinedOrders).history('o1')) {
  expectTypeOf(after!.customerId).toExtend<string | null | undefined>();
  // @ts-expect-error a history has no joins
  void after?.customer;
}

// Annotations that leave the events out still fit.
export const anyOrder: Aggregate<{ status: string }> = order;
export const anyOrders: Projection<Row> = orders;
type Types = NonNullable<(typeof orders)['~types']>;
export const queries: TableQueries<Row, Types['indexes'], Types['totals'], Types['computed']> = app.query(orders);
