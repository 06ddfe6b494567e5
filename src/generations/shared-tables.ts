import { TABLE_PREFIX, type Table } from '../store/store.js';

/** Catalog entries, checkpoints and heartbeats: one scan shows who does what. */
export const CONTROL: Table = { name: `${TABLE_PREFIX}control`, spread: 'none' };

/** Written to wake the other processes when waiting for their next look at `CONTROL` would be slow. */
export const SIGNALS: Table = { name: `${TABLE_PREFIX}signals`, spread: 'none' };

/** The parked events that an operator gave up on. They outlive every generation. */
export const DISCARDS: Table = { name: `${TABLE_PREFIX}discards`, spread: 'none' };
