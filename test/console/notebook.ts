import { defineAggregate, defineApp, defineEvents, reject } from 'indextable';
import type { BrowserContextOptions } from 'playwright-core';
import { z } from 'zod';
import { served } from '../http/served.js';
import { collect } from '../support/apps.js';
import { embedded } from '../support/stores.js';
import { visit } from './browser.js';
import { proxyTo } from './proxy.js';

/** An app whose one command stores its input, whatever schema that has. */
export function notebookFor(input: z.ZodType) {
  const events = defineEvents({ Noted: z.object({ json: z.string() }) });
  const book = defineAggregate({ name: 'book', events, state: z.object({}), on: {} }).command('Note', {
    input,
    id: () => 'b',
    decide(_, given) {
      const { mode } = Object(given);
      if (mode === 'reject') reject('Not today');
      return mode === 'nothing' ? [] : [{ type: 'Noted', data: { json: JSON.stringify(given) } }];
    },
  });
  return defineApp({ aggregates: [book] });
}

export async function openForm(input: z.ZodType, options?: BrowserContextOptions) {
  const store = embedded.fresh();
  const { app, url } = await served(notebookFor(input), {}, { store });
  const proxy = await proxyTo(url);
  return {
    ...(await visit(`${proxy.url}/#dispatch`, options)),
    proxy,
    stored: async () => (await collect(app.read('book-b'))).map(({ data }) => JSON.parse(Object(data).json)),
    deploy: async (next: z.ZodType) => void (proxy.target = (await served(notebookFor(next), {}, { store })).url),
  };
}

/** Has a field of each kind. */
export const everyKind = z.object({
  name: z.string().min(2).describe('As on the parcel'),
  status: z.enum(['placed', 'shipped']),
  isGift: z.boolean(),
  copies: z.int().default(1),
  zip: z.string().nullable(),
  code: z.union([z.string(), z.number()]),
  due: z.coerce.date().optional(),
  address: z.object({ street: z.string(), floor: z.number().optional() }).optional(),
  lines: z.array(z.object({ sku: z.string().min(2), quantity: z.int().positive() })),
  payment: z.discriminatedUnion('by', [
    z.object({ by: z.literal('card'), last4: z.string() }),
    z.object({ by: z.literal('cash') }),
  ]),
  labels: z.record(z.string(), z.number()).optional(),
  spot: z.tuple([z.number(), z.number()]).optional(),
});
