import { TableClient } from '@azure/data-tables';
import type { AppDefinition, PortableEvent } from 'indextable';
import { Answers } from '../support/answers.js';

// The usual projector for Azure Table Storage. For each event it reads the row, writes it, and mends its entries.
// It is handed the events, and keeps no checkpoint, so neither costs it a request.

type Row = Record<string, string>;

export async function projectByHand(
  connectionString: string,
  { projections }: AppDefinition,
  events: Iterable<PortableEvent>,
): Promise<() => Promise<string>> {
  const clients = new Map<string, TableClient>();
  for (const name of projections.flatMap(({ name, indexes }) => [name, ...indexes.keys()])) {
    clients.set(
      name,
      TableClient.fromConnectionString(connectionString, `hand${name}`, { allowInsecureConnection: true }),
    );
    await clients.get(name)!.createTable();
  }

  for (const { stream, type, data } of events) {
    const [category, id] = stream.split('-') as [string, string];
    const projection = projections.find(({ categories }) => categories[0] === category)!;
    const rows = clients.get(projection.name)!;
    const before: Row | null = await rows.getEntity<{ row: string }>(id, '').then(
      ({ row }) => JSON.parse(row),
      (error) => (error.statusCode === 404 ? null : Promise.reject(error)),
    );
    const event = { type, data: projection.events[type]!['~standard'].validate(data).value };
    const after: Row = projection.handlers.get(type)!.source(before, event, { id });
    await rows.upsertEntity({ partitionKey: id, rowKey: '', row: JSON.stringify(after) }, 'Replace');
    for (const [name, { layout }] of projection.indexes) {
      const [old, key] = [before, after].map((row) => row?.[layout.key[0]!]?.toLowerCase());
      if (old === key) continue;
      await clients.get(name)!.upsertEntity({ partitionKey: key!, rowKey: id });
      if (old !== undefined) await clients.get(name)!.deleteEntity(old, id);
    }
  }

  return async () => {
    const answers = new Answers();
    for (const { name, indexes } of projections) {
      for await (const { partitionKey, row } of clients.get(name)!.listEntities<{ row: string }>()) {
        answers.addRow(name, partitionKey!, JSON.parse(row));
      }
      for (const index of indexes.keys()) {
        for await (const entry of clients.get(index)!.listEntities())
          answers.add(name, index, entry.partitionKey, entry.rowKey);
      }
    }
    return String(answers);
  };
}
