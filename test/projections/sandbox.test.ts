import { runInNewContext } from 'node:vm';
import { expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { openThings, set } from './things.js';

test("rows with dates work in a sandbox such as Jest's, where Node's own functions make another Date", async () => {
  const OuterDate = runInNewContext('Date') as DateConstructor;
  const clone = structuredClone;
  vi.stubGlobal('structuredClone', (value: { at?: Date }) =>
    value?.at ? { ...value, at: new OuterDate(value.at.getTime()) } : clone(value),
  );
  onTestFinished(() => void vi.unstubAllGlobals());

  const { app, rowOf } = await openThings({
    row: z.object({ at: z.date() }),
    on: { Set: (row: object | null) => ({ at: new Date(1), ...row }) },
  });
  await app.import([set('a'), set('a')]);
  expect(await rowOf('a')).toEqual({ at: new Date(1) });
});
