import { LRUCache } from 'lru-cache';
import pMap from 'p-map';
import { IndexTableError } from '../../../errors.js';
import type { Fields } from '../../../values/plain-data.js';
import { fromText } from '../../../values/value-text.js';
import { AT_ONCE, MOST_PER_REPLY, type Service } from '../service/service.js';
import { groupsOf, nameOfPlace } from '../service/transaction.js';
import { keyIn, PIECE, type ItemEntity } from './item-entity.js';
import { homeOf, placeOf, type Layout } from './layout.js';
import { keysStarting, unpack } from './packing.js';
import { rowKeyOf } from './row-keys.js';

export const READ_BYTES = 16 * 1024 * 1024;

/** Until a table's values have been seen, they are taken to be this large. */
const UNKNOWN_SIZE = 8 * 1024;
/** Keys that lie this close together are read as one range, as a request costs far more than an entity in it. */
const DENSE = { leastKeys: 4, entitiesPerKey: 25, rememberedMs: 60_000 };

/** By key. `undefined` is for a key that is known to have no entity. */
type Entities = Map<string, ItemEntity | undefined>;

/** Reads items by their keys. */
export class ItemReader {
  /** By table, the mean size of the values that were last read. */
  private readonly sizes = new LRUCache<string, number>({ max: 10_000 });
  /** By table, the most keys in one partition that were lately too far apart. */
  private readonly sparse = new LRUCache<string, number>({ max: 10_000, ttl: DENSE.rememberedMs });

  /** `onLocked` hears of each entity that a plan has locked, and says whether to read that again. */
  constructor(
    private readonly service: Service,
    readonly onLocked: (table: string, entity: ItemEntity) => Promise<boolean>,
  ) {}

  /** One request for each key. */
  async get(layout: Layout, keys: readonly string[]): Promise<(Fields | undefined)[]> {
    const unique = [...new Set(keys)];
    const found = await pMap(unique, async (key) => this.textOf(layout, await this.entityOf(layout, key)), AT_ONCE);
    const texts = new Map(unique.map((key, at) => [key, found[at]]));
    return keys.map((key) => toValue(texts.get(key)));
  }

  async getLeading(layout: Layout, keys: readonly string[]): Promise<(Fields | undefined)[]> {
    const entities = await this.leadingEntities(layout, keys.slice(0, this.fitting(layout)));
    const values: (Fields | undefined)[] = [];
    for (let bytes = 0; bytes < READ_BYTES && entities.has(keys[values.length] as string);) {
      const text = await this.textOf(layout, entities.get(keys[values.length] as string));
      bytes += text?.length ?? 0;
      values.push(toValue(text));
    }
    return values;
  }

  /** The entities of at least the first key, and of as many more as fit in memory. */
  async leadingEntities(layout: Layout, keys: readonly string[], select?: readonly string[]): Promise<Entities> {
    const entities: Entities = new Map();
    const places = groupsOf(new Set(keys), (key) => nameOfPlace(placeOf(layout, key)));
    await pMap(places, (together) => this.readIfDense(layout, together, entities, select), AT_ONCE);
    let bytes = 0;
    const readAlone = async (key: string): Promise<void> => {
      if (entities.has(key) || (bytes >= READ_BYTES && !select)) return;
      const entity = await this.entityOf(layout, key, select);
      bytes += entity?.Size ?? 0;
      entities.set(key, entity);
    };
    await pMap(new Set(keys), readAlone, AT_ONCE);
    this.weigh(
      layout,
      [...entities.values()].filter((entity) => entity !== undefined),
    );
    return entities;
  }

  async entityOf(layout: Layout, key: string, select?: readonly string[]): Promise<ItemEntity | undefined> {
    const entity = await this.service.find<ItemEntity>(placeOf(layout, key), rowKeyOf(key), select);
    return entity?.Lock && (await this.onLocked(layout.name, entity)) ? this.entityOf(layout, key, select) : entity;
  }

  /** Nothing, where there is no item. */
  async textOf(layout: Layout, entity: ItemEntity | undefined): Promise<string | undefined> {
    if (!entity?.Size) return undefined;
    if (!entity.Pieces) return entity.Value ?? unpack([entity]);
    const pieces = await this.service.all({
      ...homeOf(layout.name),
      rowKeys: keysStarting(`${PIECE}:${entity.Pieces}`),
    });
    if (pieces.length === entity.PieceCount) return unpack(pieces);
    const current = await this.entityOf(layout, keyIn(entity));
    if (current?.Pieces !== entity.Pieces) return this.textOf(layout, current);
    throw new IndexTableError('unavailable', `A value in table ${layout.name} lacks some of its pieces`);
  }

  /** How many of a table's items are likely to fit in one read. */
  fitting({ name }: Layout): number {
    return Math.ceil(READ_BYTES / (this.sizes.get(name) ?? UNKNOWN_SIZE));
  }

  weigh({ name }: Layout, entities: readonly ItemEntity[]): void {
    const bytes = entities.reduce((sum, { Size }) => sum + (Size ?? 0), 0);
    if (bytes > 0) this.sizes.set(name, bytes / entities.length);
  }

  /** Reads the range from the first key to the last, for as long as enough of the keys turn up in it. */
  private async readIfDense(
    layout: Layout,
    keys: readonly string[],
    entities: Entities,
    select?: readonly string[],
  ): Promise<void> {
    if (keys.length < 2 * (this.sparse.get(layout.name) ?? 0)) return;
    const place = placeOf(layout, keys[0] as string);
    let left = keys.map((key) => ({ key, rowKey: rowKeyOf(key) }));
    left.sort((one, other) => (one.rowKey < other.rowKey ? -1 : 1));
    while (left.length >= DENSE.leastKeys) {
      const fitting = Math.ceil(this.fitting(layout) / layout.partitions);
      const top = Math.min(left.length * DENSE.entitiesPerKey, fitting, MOST_PER_REPLY);
      const rowKeys = { ge: left[0]?.rowKey, le: left.at(-1)?.rowKey };
      const reply = await this.service.query<ItemEntity>({ ...place, rowKeys, select }, top);
      const found = new Map(reply.entities.map((entity) => [entity.rowKey, entity]));
      const reached = reply.entities.at(-1)?.rowKey ?? '';
      const passed = left.filter(({ rowKey }) => !reply.continuation || rowKey <= reached);
      for (const { key, rowKey } of passed) if (!found.get(rowKey)?.Lock) entities.set(key, found.get(rowKey));
      left = left.slice(passed.length);
      if (passed.length >= Math.max(2, found.size / DENSE.entitiesPerKey / 2)) continue;
      return void this.sparse.set(layout.name, keys.length);
    }
  }
}

function toValue(text: string | undefined): Fields | undefined {
  return text === undefined ? undefined : fromText(text);
}
