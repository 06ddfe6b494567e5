import { IndexTableError } from '../../errors.js';
import { AFTER_ALL } from '../../keys/key-codec.js';
import { TABLE_PREFIX, type Item, type KeyRange, type ScanRange, type Table } from '../../store/store.js';
import type { TableReader } from '../../store/table-reader.js';
import { freezeJson } from '../../values/freeze.js';
import { BLANK, ERASED } from '../amendments/amendment.js';
import type { LogEvent, Metadata, NewEvent, Origin } from '../event-log.js';
import { toPosition, type Position } from '../position.js';

// Events are numbered from 1 without gaps. A page holds one group commit, under the number of its first event.

export const PAGES: Table = { name: `${TABLE_PREFIX}log.pages`, spread: 'none', reversed: 'seldom' };

export type StoredPage = {
  readonly first: number;
  readonly last: number;
  /** Random, so that a writer whose reply was lost can tell whether the page is its own. */
  readonly token: string;
  /** The token of the page before it. */
  readonly after?: string;
  /** The stream table was known to hold a copy of every event up to this number. */
  readonly filed: number;
  /** A JSON array of `EventTuple`s. */
  readonly events: string;
  /** The offered appends in it, as a JSON array of pairs: each one's id, and the number of its last event. */
  readonly carried?: string;
};

/** Names one page of one log. */
export type PageLink = Pick<StoredPage, 'first' | 'token'>;

export interface LogPage extends Omit<StoredPage, 'filed' | 'events'> {
  readonly copiedThrough: number;
  readonly events: readonly LogEvent[];
}

type EventTuple = [
  number: number,
  id: string,
  stream: string,
  revision: number,
  type: string,
  recordedAt: number,
  data: unknown,
  version?: number,
  metadata?: Metadata | null,
  claimedBy?: string | null,
  imported?: Origin['imported'] | null,
  depth?: number,
];

const READ = { firstPages: 8, mostPages: 4_000, bytes: 2 * 1024 * 1024 };
const NO_METADATA: Metadata = Object.freeze({});

export function numberOf(position: Position): number {
  return Number(position.slice(1));
}

/** The revision that an erased stream is taken to have, which no append can expect. */
export const SEALED = Infinity;

export function revisionAfter({ type, revision }: LogEvent): number {
  return type === ERASED ? SEALED : revision;
}

export function pageKey(first: number): string {
  return String(first).padStart(16, '0');
}

/** The pages that start at one of these event numbers. */
export function pagesStarting(from: number, through?: number): KeyRange {
  return { from: pageKey(from), to: through === undefined ? AFTER_ALL : pageKey(through + 1) };
}

export async function hasPage(pages: TableReader<StoredPage>, { first, token }: PageLink): Promise<boolean> {
  return (await pages.get(pageKey(first)))?.token === token;
}

/** Pages vary in size a thousandfold, so each read asks for as many as the last one suggests will fit. */
export async function* readPages(pages: TableReader<StoredPage>, range: ScanRange): AsyncGenerator<StoredPage[]> {
  const sizeAfter = (items: readonly Item<StoredPage>[]): number => {
    const bytes = items.reduce((sum, { value }) => sum + value.events.length, 0);
    return Math.min(Math.ceil((items.length * READ.bytes) / bytes), READ.mostPages);
  };
  for await (const items of pages.inChunks(range, READ.firstPages, sizeAfter)) yield items.map(({ value }) => value);
}

/** The stream table is later copied from these very objects, so nobody may change one. */
export function openPage(stored: StoredPage): LogPage {
  const events = parseEvents(stored.events);
  for (const { data, metadata } of events) {
    freezeJson(data);
    freezeJson(metadata);
  }
  const { first, last, token, after, carried } = stored;
  return { first, last, token, after, carried, copiedThrough: stored.filed, events };
}

export function parseEvents(text: string): LogEvent[] {
  const tuples = JSON.parse(text) as EventTuple[];
  const bytes = Math.ceil(text.length / tuples.length);
  return tuples.map((tuple) => new PageEvent(tuple, bytes));
}

/** Of a page or a chunk. None, where the text is damaged. */
export function eventsIn({ events }: Pick<StoredPage, 'events'>): LogEvent[] {
  try {
    return parseEvents(events);
  } catch {
    return [];
  }
}

/** Made by a constructor, as V8 would soon put a literal's objects in its old space, and all that they hold with them. */
class PageEvent implements LogEvent {
  declare readonly position: Position;
  declare readonly id: string;
  declare readonly stream: string;
  declare readonly revision: number;
  declare readonly type: string;
  declare readonly recordedAt: number;
  declare readonly data: unknown;
  declare readonly version: number;
  declare readonly metadata: Metadata;
  declare readonly claimedBy: string | undefined;
  declare readonly imported: Origin['imported'];
  declare readonly depth: number | undefined;
  declare readonly bytes: number;

  constructor(tuple: EventTuple, bytes: number) {
    this.position = toPosition(tuple[0]);
    this.id = tuple[1];
    this.stream = tuple[2];
    this.revision = tuple[3];
    this.type = tuple[4];
    this.recordedAt = tuple[5];
    this.data = tuple[6];
    this.version = tuple[7] ?? 1;
    this.metadata = tuple[8] ?? NO_METADATA;
    this.claimedBy = tuple[9] ?? undefined;
    this.imported = tuple[10] ?? undefined;
    this.depth = tuple[11];
    this.bytes = bytes;
  }
}

/** One `EventTuple` as JSON, made around the texts that the event already has. */
export function formatEvent(event: NewEvent, number: number, stream: string, revision: number, now: number): string {
  const { id, type, version, data, metadata, claimedBy, imported, depth, recordedAt = now } = event;
  let extras = depth ? `,${depth}` : '';
  if (extras || imported) extras = `,${JSON.stringify(imported ?? null)}${extras}`;
  if (extras || claimedBy) extras = `,${JSON.stringify(claimedBy ?? null)}${extras}`;
  if (extras || metadata) extras = `,${metadata ?? 'null'}${extras}`;
  const rest = extras || version > 1 ? `,${version}${extras}` : '';
  return `[${number},"${id}",${JSON.stringify(stream)},${revision},${JSON.stringify(type)},${recordedAt},${data}${rest}]`;
}

/** A chunk of the stream table has no use for `claimedBy`. */
export function formatEvents(events: readonly LogEvent[], isPage = false): string {
  const texts = events.map((event) => {
    const metadata =
      event.metadata === NO_METADATA || event.type === BLANK ? undefined : JSON.stringify(event.metadata);
    const { id, type, version, position, stream, revision, recordedAt, imported, depth } = event;
    const data = JSON.stringify(event.data);
    const copy = {
      id,
      type,
      version,
      data,
      metadata,
      imported,
      depth,
      claimedBy: isPage ? event.claimedBy : undefined,
    };
    return formatEvent(copy, numberOf(position), stream, revision, recordedAt);
  });
  return `[${texts.join()}]`;
}

export function missingEvent(number: number): IndexTableError {
  return new IndexTableError(
    'log-mismatch',
    `The log no longer holds position ${toPosition(number)}. If the store was restored or emptied, restart every process`,
  );
}
