import pLimit from 'p-limit';
import pMap from 'p-map';
import { chunks } from '../../chunks.js';
import type { Item, Table } from '../../store.js';
import type { Directory } from '../directory.js';
import { encodeItem, putOf, type Encoded } from '../items/item-entity.js';
import type { ItemReader } from '../items/item-reader.js';
import type { Layout } from '../items/layout.js';
import type { Service } from '../service/service.js';
import { toTransactions, type Unit } from '../service/transaction.js';
import { GUARD_PROPERTIES, type Committer } from './committer.js';

/** Each partition's last transaction of a round is part empty, so rounds are large. */
const ROUND = { items: 20_000, weight: 16 * 1024 * 1024 };
/** For all loads together. More would take the account's throughput from the live traffic, and time out in its queue. */
const TRANSACTIONS_AT_ONCE = 8;

/** Inserts items in full transactions. A key that exists keeps its value. */
export class Loader {
  private readonly inTurn = pLimit(TRANSACTIONS_AT_ONCE);

  constructor(
    private readonly service: Service,
    private readonly directory: Directory,
    private readonly items: ItemReader,
    private readonly committer: Committer,
  ) {}

  async load(table: Table, items: Iterable<Item>): Promise<void> {
    const layout = await this.directory.layoutForWriting(table);
    if (!layout) return;
    const rounds = chunks(items, ROUND, (item) => {
      const encoded = encodeItem(layout, item);
      return [{ ...encoded, value: item.value }, Number(encoded.properties.Size)];
    });
    for (const { outputs } of rounds) {
      // A transaction takes each entity once.
      const byRowKey = new Map(outputs.reverse().map((each) => [each.rowKey, each]));
      const all = [...byRowKey.values()].reverse();
      const insertAll = (transaction: Unit): Promise<void> =>
        this.insert(
          table,
          layout,
          transaction.operations.flatMap(({ rowKey }) => byRowKey.get(rowKey) ?? []),
        );
      const small = all.filter(({ pieces }) => pieces.length === 0);
      await pMap(toTransactions(small.map((each) => putOf(each, 'insert'))), (each) => this.inTurn(insertAll, each), {
        concurrency: TRANSACTIONS_AT_ONCE,
      });
      for (const each of all) if (each.pieces.length > 0) await this.insertAlone(table, each);
    }
  }

  /** They fit one transaction. The service refuses all if it has one, so it is then asked which it has. */
  private async insert(table: Table, layout: Layout, some: readonly (Encoded & Item)[]): Promise<void> {
    const [transaction] = toTransactions(some.map((each) => putOf(each, 'insert')));
    if (!transaction) return;
    if ((await this.service.untilCertain(() => this.directory.transact(transaction))) !== 'refused') return;
    const stored = await this.items.leadingEntities(
      layout,
      some.map(({ key }) => key),
      GUARD_PROPERTIES,
    );
    for (const each of some)
      if (stored.get(each.key) && !stored.get(each.key)?.Size) await this.insertAlone(table, each);
    await this.insert(
      table,
      layout,
      some.filter(({ key }) => !stored.get(key)),
    );
  }

  /** For a value in pieces, or a key whose entity was made to be locked. */
  private async insertAlone(table: Table, { key, value }: Item): Promise<void> {
    await this.committer.commitGuarded([{ table, key, value, expected: 'absent' }]);
  }
}
