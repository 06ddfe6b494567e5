import type { Found, Page } from 'indextable';
import type { Observable } from 'rxjs';
import { expectTypeOf } from 'vitest';
import { app, index, orders, type Row } from './shop.js';

// Rows are whole, unless the index copies some fields: then those, and its scalar key and sort fields.
expectTypeOf(await app.query(orders).get('a')).toEqualTypeOf<Found<Row> | undefined>();
expectTypeOf(app.query(orders).scan()).toEqualTypeOf<AsyncIterable<Found<Row>>>();
expectTypeOf(await index.byCoupon.get('a')).toEqualTypeOf<Found<Row> | undefined>();
expectTypeOf(index.byStatusAndTotal.watch('open')).toEqualTypeOf<Observable<Page<Found<Row>>>>();
expectTypeOf(await index.byCustomer.list('ada')).toEqualTypeOf<
  Page<Found<Pick<Row, 'customer' | 'placedAt' | 'status'>>>
>();
expectTypeOf(index.byTag.iterate('new')).toEqualTypeOf<AsyncIterable<Found<{ total: number }>>>();
expectTypeOf(await index.byTag.ids('new')).toEqualTypeOf<Page<string>>();

// A key has its field's type, or its elements', and is never null.
expectTypeOf((await index.byTag.keys()).items[0]!.key).toEqualTypeOf<'new' | 'settled'>();
expectTypeOf((await index.byCoupon.keys()).items[0]!.key).toEqualTypeOf<string>();
expectTypeOf((await index.byStatusAndTotal.keys()).items[0]!.key).toEqualTypeOf<[Row['status'], number]>();
await index.byStatusAndTotal.get(['open', 5]);
// @ts-expect-error no such tag
await index.byTag.list('old');
// @ts-expect-error null has no entry
await index.byCoupon.get(null);
// @ts-expect-error the parts are swapped
await index.byStatusAndTotal.list([5, 'open']);
// @ts-expect-error a sort field is no part of the key
await index.byCustomer.list(['ada', new Date()]);
// @ts-expect-error get needs the whole key
await index.byStatusAndTotal.get('open');
// @ts-expect-error get needs a unique index
await index.byCustomer.get('ada');
// @ts-expect-error no such index
await index.byTotal.list(5);

// Bounds have the type of the next part.
await index.byStatusAndTotal.list([], { from: 'open' });
await index.byStatusAndTotal.count('open', { from: 5, to: 10 });
await index.byStatusAndTotal.list(['open', 5], { prefix: 'a' });
await index.byCustomer.list('ada', { from: new Date(), order: 'desc', cursor: null, waitFor: 'latest' });
// @ts-expect-error the next part is a date
await index.byCustomer.list('ada', { from: '2020' });
// @ts-expect-error only text has a prefix
await index.byStatusAndTotal.list('open', { prefix: '5' });
// @ts-expect-error there is no next part
await index.byCoupon.list('a', { from: 'b' });
// @ts-expect-error a count has no pages
await index.byCustomer.count('ada', { limit: 5 });

// By name, anything goes.
expectTypeOf(await app.query('orders').index.any!.get([1, 'a'])).toEqualTypeOf<Found<unknown> | undefined>();
