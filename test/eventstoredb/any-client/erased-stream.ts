import { expect, test } from 'vitest';
import { append, collect, newEvents } from '../../log/events.js';
import type { Fixture } from './fixture.js';

export function erasedStream(fixture: Fixture): void {
  test('is tombstoned, also if it has no events or has been before, and a scavenge takes its events', async () => {
    const { server, log } = fixture;
    const { position: start } = await log.head();
    await append(log, 'note-1', newEvents(2));
    await append(log, 'note-2', newEvents(1));
    const streams = ['note-1', 'note-never'];
    const noted = async () =>
      (await collect(log.read(start, (await log.head()).position)))
        .filter(({ type }) => type === 'Noted')
        .map(({ stream }) => stream);

    // No erasure is recorded, so what follows is the server's doing alone.
    for (let round = 0; round < 2; round++) {
      expect(await log.purger.purgeStreams(streams, { amendments: [], edit: (event) => event })).toBe(true);
    }

    for (const stream of streams) {
      await expect(append(log, stream, newEvents(1))).rejects.toMatchObject({ code: 'stream-deleted' });
    }
    expect(await noted()).toEqual(['note-1', 'note-1', 'note-2']);
    await server.control('scavenge');
    expect(await noted()).toEqual(['note-2']);
  });
}
