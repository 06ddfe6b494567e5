import { IndexTableError } from '../errors.js';
import { formatCount } from '../text/wording.js';
import type { Amended } from './eraser.js';

const STREAMS_NAMED = 10;

/** Takes what a dry run of `erase` gave. A mistyped name would be closed for good, and the person's data would stay. */
export function checkStreamsExist({ streams }: Amended): void {
  const missing = streams.filter(({ events, wasErased }) => events === 0 && !wasErased).map(({ stream }) => stream);
  if (missing.length === 0) return;
  const named = missing.slice(0, STREAMS_NAMED);
  const names = named.map((stream) => JSON.stringify(stream)).join(', ');
  const rest = missing.length > named.length ? ` and ${formatCount(missing.length - named.length)} more` : '';
  const subject = missing.length === 1 ? 'There is no stream' : 'There are no streams';
  throw new IndexTableError('not-found', `${subject} ${names}${rest}. Nothing was erased`, {
    details: { stream: missing[0] as string },
  });
}
