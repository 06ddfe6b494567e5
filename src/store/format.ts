import { IndexTableError } from '../errors.js';
import { FORMAT_VERSION } from './store.js';

export function refuseNewerFormat(recorded: unknown, description: string): void {
  if (typeof recorded === 'number' && recorded <= FORMAT_VERSION) return;
  throw new IndexTableError(
    'invalid-setup',
    `${description} holds data in format ${String(recorded)}, but this version of indextable reads formats up to ${FORMAT_VERSION}. Upgrade indextable.`,
  );
}

export function noSuchStore(description: string): IndexTableError {
  return new IndexTableError('invalid-setup', `There is no store yet (${description}). Is its name right?`);
}
