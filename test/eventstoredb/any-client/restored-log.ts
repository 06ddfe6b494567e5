import { expect, test } from 'vitest';
import type { Bookmark } from '../../../src/log/event-log.js';
import { append, collect, followFor, idsOf, newEvents } from '../../log/events.js';
import type { Fixture } from './fixture.js';

const mismatch = { code: 'log-mismatch' };

export function restoredLog(fixture: Fixture): void {
  /** A bookmark whose event a restore has undone. The log has since had `growth` events of another size. */
  async function lostBookmark(growth: number): Promise<Bookmark> {
    const { server, log } = fixture;
    await server.control('backUp');
    const lost = await append(log, 'note-1', newEvents(4));
    await server.control('restore');
    await server.control('seed', 'note-2', { count: growth, data: '{"n":1}' });
    return lost;
  }

  test.each([
    { place: 'beyond the end', growth: 1, scavenge: false },
    { place: 'inside the last event', growth: 3, scavenge: false },
    { place: 'in an ordinary chunk', growth: 10, scavenge: false },
    { place: 'in a scavenged chunk', growth: 10, scavenge: true },
  ])('a bookmark of a lost future, $place, is a mismatch', async ({ growth, scavenge }) => {
    const { server, log } = fixture;
    const lost = await lostBookmark(growth);
    if (scavenge) await server.control('scavenge');

    expect(await log.contains(lost)).toBe(false);
    await expect(followFor(log, lost, 1)).rejects.toMatchObject(mismatch);
  });

  test('a range that starts inside an event is a mismatch', async () => {
    const { log } = fixture;
    const lost = await lostBookmark(10);
    await expect(collect(log.read(lost.position, (await log.head()).position))).rejects.toMatchObject(mismatch);
  });

  test('a bookmark whose id is now at a later position is a mismatch', async () => {
    const { server, log } = fixture;
    const events = newEvents(1);
    await server.control('backUp');
    await append(log, 'note-1', newEvents(1));
    const lost = await append(log, 'note-1', events);
    await server.control('restore');
    await append(log, 'note-1', newEvents(1, { text: 'longer' }), -1);
    await append(log, 'note-1', events, 0);
    await server.control('scavenge');
    expect(await log.contains(lost)).toBe(false);
  });

  test('a bookmark whose own event was scavenged is a mismatch that says so, and one that survived is not', async () => {
    const { server, log } = fixture;
    const [scavenged, survivor] = [
      await append(log, 'note-1', newEvents(1)),
      await append(log, 'note-1', newEvents(1)),
    ];
    await server.control('truncate', 'note-1', 1);
    await server.control('scavenge');
    const next = await append(log, 'note-2', newEvents(1));

    expect([await log.contains(scavenged), await log.contains(survivor)]).toEqual([false, true]);
    const message = expect.stringMatching(/scavenge.*[Rr]ebuild/);
    await expect(followFor(log, scavenged, 1)).rejects.toMatchObject({ ...mismatch, message });
    expect(idsOf(await followFor(log, survivor, 1))).toEqual([next.id]);
  });

  test('the head is not left at an event that was scavenged', async () => {
    const { server, log } = fixture;
    const { id, position } = await append(log, 'note-1', newEvents(1));
    await append(log, 'note-2', newEvents(1));
    await server.control('seed', 'note-2', { type: '$>', data: '0@note-1' });
    await server.control('truncate', 'note-2', 1);
    await log.head();
    await server.control('scavenge');
    expect(await log.head()).toEqual({ id, position });
  });
}
