import { defineApp, defineProjection, type AppOptions } from 'indextable';
import { z } from 'zod';
import { latest, openApp } from '../support/apps.js';

/** A projection that takes any row, so that a test can be as careless as plain JavaScript. */
export const thingsWith = (options: object = {}) =>
  defineProjection({
    name: 'things',
    version: 1,
    events: { Set: z.any() },
    category: 'thing',
    row: z.any(),
    on: { Set: (_, { data }) => data },
    ...options,
  });

export const set = (id: string | number, data: unknown = {}) => ({ stream: `thing-${id}`, type: 'Set', data });

export async function openThings(definition: object, options?: AppOptions) {
  const app = await openApp(defineApp({ projections: [thingsWith(definition)] }), options);
  const table = app.query('things');
  return { app, table, rowOf: async (id: string | number) => (await table.get(id, latest))?.row };
}
