import type { ServerWritableStream } from '@grpc/grpc-js';
import { admit, type Node } from './node.js';
import { resolveLink, stepsOf } from './reads.js';
import { bytesOf, type streams } from './stubs.js';

/** Sends the steps of a read or subscription, no faster than the client takes them. */
export async function serveRead(node: Node, call: ServerWritableStream<streams.ReadReq, Buffer>): Promise<void> {
  const { database, faults, counts } = node;
  const options = call.request.getOptions()!;
  let isEnded = false;
  let isSilent = false;
  let wake = () => {};
  const change = () => new Promise<void>((resolve) => (wake = resolve));
  const onChange = () => wake();
  const onEnd = () => ((isEnded = true), wake());
  const onSilence = () => (isSilent = true);

  call.on('cancelled', onEnd).on('drain', onChange);
  database.on('written', onChange);
  faults.on('changed', onChange);
  if (options.hasSubscription()) faults.on('end', onEnd).on('silence', onSilence);
  counts.openReads++;
  try {
    isSilent = admit(node, options.hasSubscription() ? 'subscribe' : 'read', call.metadata) === 'hang';
    while (isSilent && !isEnded) await change();
    for (const step of stepsOf(node, options)) {
      if (isEnded) break;
      if (step === 'wait') await change();
      else if (step instanceof Promise) await step;
      else if (!('response' in step)) call.write(bytesOf(step));
      else {
        counts.eventsSent++;
        call.write(step.type === '$>' && options.getResolveLinks() ? resolveLink(database, step) : step.response);
      }
      while ((isSilent || call.writableNeedDrain) && !isEnded) await change();
    }
    call.end();
  } catch (error) {
    call.emit('error', error);
  } finally {
    counts.openReads--;
    database.off('written', onChange);
    faults.off('changed', onChange).off('end', onEnd).off('silence', onSilence);
  }
}
