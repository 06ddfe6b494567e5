import pMap from 'p-map';
import type { Directory } from '../directory.js';
import { keyIn, PIECE, type PieceEntity } from '../items/item-entity.js';
import type { ItemReader } from '../items/item-reader.js';
import { homeOf } from '../items/layout.js';
import { keysStarting } from '../items/packing.js';
import { AT_ONCE, type Service } from '../service/service.js';
import { groupsOf } from '../service/transaction.js';
import type { Plans } from './plans.js';
import { PLAN } from './stored-plans.js';

/** Ends every plan, and removes the pieces that no item has. A write never looks for the pieces of what it replaces. */
export async function tidy(service: Service, directory: Directory, items: ItemReader, plans: Plans): Promise<void> {
  const tables = await directory.list();
  const listAll = async (kind: string): Promise<{ table: string; id: string; entities: PieceEntity[] }[]> => {
    const listIn = async (table: string): Promise<{ table: string; id: string; entities: PieceEntity[] }[]> => {
      const all = await service.all<PieceEntity>({ ...homeOf(table), rowKeys: keysStarting(kind), select: ['Key'] });
      return groupsOf(all, idOf).map((entities) => ({ table, id: idOf(entities[0] as PieceEntity), entities }));
    };
    return (await pMap(tables, listIn, AT_ONCE)).flat();
  };

  // In this order: a piece is written while its plan is stored, so once those are ended, no item can still come to have it.
  const values = await listAll(PIECE);
  await pMap(await listAll(PLAN), ({ table, id }) => plans.settle(table, id), AT_ONCE);
  const removeUnused = async ({ table, id, entities }: (typeof values)[number]): Promise<void> => {
    const layout = await directory.layoutOf(table);
    if (!layout || (await items.entityOf(layout, keyIn(entities[0] as PieceEntity), ['Pieces']))?.Pieces === id) return;
    await directory.removeAtHome(table, entities);
  };
  await pMap(values, removeUnused, AT_ONCE);
}

function idOf({ rowKey }: PieceEntity): string {
  return rowKey.split(':')[1] ?? '';
}
