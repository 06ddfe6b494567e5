import { CommandHandler } from '@event-driven-io/emmett';
import { getMongoDBEventStore } from '@event-driven-io/emmett-mongodb';
import { createAggregate, createCommands, createDomainV2 } from 'evtstore';
import { createProvider, migrate } from 'evtstore/provider/mongo.js';
import { MongoClient } from 'mongodb';

// The shop's commands on each peer: the same checks on the state, no input validation, and the same write concern.

const connect = (url) => new MongoClient(url, { writeConcern: { w: 'majority', journal: true } }).connect();

function decide(exists, { type, data }) {
  if (exists === (type === 'UserRegistered' || type === 'OrderPlaced')) throw new Error(`${type} is refused`);
  return { type, data };
}

export async function emmett(url) {
  const client = await connect(url);
  const store = getMongoDBEventStore({ client });
  const handle = CommandHandler({ initialState: () => null, evolve: (state, { data }) => ({ ...state, ...data }) });
  const nameOf = (stream) => stream.replace('-', ':');
  return {
    send: (event) => handle(store, nameOf(event.stream), (state) => decide(state !== null, event)),
    typesIn: async (stream) => (await store.readStream(nameOf(stream))).events.map(({ type }) => type),
    close: () => client.close(),
  };
}

export async function evtstore(url) {
  const client = await connect(url);
  const [events, bookmarks] = [client.db().collection('events'), client.db().collection('bookmarks')];
  await migrate(events, bookmarks);
  // Its lookups sort by position, and this index serves them best.
  await events.createIndex({ stream: 1, aggregateId: 1, position: 1 });
  const provider = createProvider({ events, bookmarks });
  const aggregate = (stream) => createAggregate({ stream, create: () => ({}), fold: ({ data }) => data });
  const { domain } = createDomainV2(
    { provider, useCache: true },
    { user: aggregate('user'), order: aggregate('order') },
  );
  const handlers = { run: async ({ event }, { version }) => decide(version > 0, event) };
  const commands = { user: createCommands(domain.user, handlers), order: createCommands(domain.order, handlers) };
  return {
    send(event) {
      const [category, id] = event.stream.split('-');
      return commands[category].run(id, { event });
    },
    typesIn: async (stream) => (await provider.getEventsFor(...stream.split('-'))).map(({ event }) => event.type),
    close: () => client.close(),
  };
}
