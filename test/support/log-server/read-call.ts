import { setTimeout } from 'node:timers/promises';
import type { ServerWritableStream } from '@grpc/grpc-js';
import { admit, countOpened, type Node } from './node.js';
import { resolveLink, stepsOf } from './reads.js';
import { turnedAway } from './refusals.js';
import { bytesOf, type streams } from './stubs.js';

/** Sends the steps of a read or subscription, no faster than the client takes them. */
export async function serveRead(node: Node, call: ServerWritableStream<streams.ReadReq, Buffer>): Promise<void> {
  const { database, faults, counts } = node;
  const options = call.request.getOptions()!;
  let isEnded = false;
  let isSilent = false;
  let isInterrupted = false;
  let wake = () => {};
  const change = () => new Promise<void>((resolve) => (wake = resolve));
  const onChange = () => wake();
  const onEnd = () => ((isEnded = true), wake());
  const onSilence = () => (isSilent = true);
  const onInterrupt = () => ((isInterrupted = true), onEnd());

  call.on('cancelled', onEnd).on('drain', onChange);
  database.on('written', onChange);
  faults.on('changed', onChange).on('interrupt', onInterrupt);
  if (options.hasSubscription()) faults.on('end', onEnd).on('silence', onSilence);
  countOpened(node, 'openReads');
  try {
    if (faults.latency > 0) await setTimeout(faults.latency);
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
    if (isInterrupted) throw turnedAway.unavailable();
    call.end();
  } catch (error) {
    call.emit('error', error);
  } finally {
    counts.openReads--;
    database.off('written', onChange);
    faults.off('changed', onChange).off('interrupt', onInterrupt).off('end', onEnd).off('silence', onSilence);
  }
}
