import { IndexTableError } from '../errors.js';

export function storeClosed(): IndexTableError {
  return new IndexTableError('closed', 'The store is closed.');
}
