import { expect, test } from 'vitest';
import { times } from '../support/outcomes.js';
import { mongodb } from '../support/stores.js';
import { expectOneCallEach, startCallers, until } from './programs/callers.js';

const STREAMS = times(100, (at) => `s${at}`);
const EVENTS_EACH = 100;

test.skipIf(!mongodb.available)(
  'three processes call each handler once for each of 10,000 events, in order, while one closes and another joins',
  { timeout: 300_000 },
  async () => {
    const { app, callers, marks, untilLive } = await startCallers(['leaver', 'stayer', 'other', 'joiner'], 200);
    const [leaver, stayer, other, joiner] = [callers[0]!, callers[1]!, callers[2]!, callers[3]!];
    // The calls beyond a point are slow, so that work is left for the next owner however long a handover takes.
    const hurryUpTo = (slowFrom: number) => Promise.all(callers.map((tell) => tell({ slowFrom })));
    const untilSeen = (name: string) => until(() => expect(marks().some(({ process }) => process === name)).toBe(true));
    await Promise.all([leaver, stayer, other].map((tell) => tell('join')));
    await untilLive(3);

    await hurryUpTo(30);
    for (let sent = 0; sent < EVENTS_EACH; sent += 20) {
      await Promise.all(STREAMS.map((id) => app.dispatch('Tick', { id, count: 20 })));
    }
    await untilSeen('leaver');
    await leaver('close');
    const { reaction: left } = marks().find(({ process }) => process === 'leaver')!;
    await until(() => expect(marks().findLast(({ reaction }) => reaction === left)?.process).not.toBe('leaver'));

    await hurryUpTo(60);
    await joiner('join');
    await untilSeen('joiner');

    await hurryUpTo(EVENTS_EACH);
    await untilLive(3);
    await Promise.all([stayer, other, joiner].map((tell) => tell('close')));
    const all = marks();
    expectOneCallEach(all, STREAMS, EVENTS_EACH);
    const joinedAt = all.findIndex(({ process }) => process === 'joiner');
    const before = all.slice(0, joinedAt).findLast(({ reaction }) => reaction === all[joinedAt]!.reaction);
    expect(before, 'the joiner takes over work that another has begun').toBeDefined();
  },
);
