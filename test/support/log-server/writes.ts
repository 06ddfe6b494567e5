import type { Http2Stream } from 'node:http2';
import { setTimeout } from 'node:timers/promises';
import type { handleClientStreamingCall, handleUnaryCall, Metadata } from '@grpc/grpc-js';
import { NIL } from 'uuid';
import { admit, countOpened, type Node } from './node.js';
import type { LogRecord, Proposed } from './records.js';
import { refusals, WrongRevision, type Expected, type Refusal } from './refusals.js';
import { nameOf, shared, streams } from './stubs.js';

type ProposedMessage = streams.AppendReq.ProposedMessage | streams.BatchAppendReq.ProposedMessage;

interface Expectation {
  hasAny(): boolean;
  hasNoStream(): boolean;
  hasStreamExists(): boolean;
}

const DEFAULT_APPEND_BYTES = 256 * 1024 * 1024;
const NO_POSITION = -1n;
const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;

export function expectedOf(options: Expectation, revision: string): Expected {
  if (options.hasAny()) return 'any';
  if (options.hasNoStream()) return 'no_stream';
  return options.hasStreamExists() ? 'stream_exists' : Number(revision);
}

/** Both kinds of append. Gives `silence` where a fault keeps the answer back. */
export function write(
  node: Node,
  metadata: Metadata,
  stream: string,
  expected: Expected,
  messages: readonly ProposedMessage[],
): LogRecord | undefined | 'silence' {
  const fault = admit(node, 'append', metadata);
  if (fault === 'hang') return 'silence';
  const events = messages.map(toProposed);
  const limit = node.options.maxAppendBytes ?? DEFAULT_APPEND_BYTES;
  const size = events.reduce(
    (sum, { data, metadata, type }) => sum + data.length + metadata.length + 2 * type.length,
    0,
  );
  if (size > limit) throw refusals.tooLarge(limit);
  const last = node.database.append(stream, expected, events);
  if (fault === 'lose-reply') throw refusals.connectionDropped();
  if (fault === 'omit-position' && last) return { ...last, position: NO_POSITION };
  return fault === 'withhold-reply' ? 'silence' : last;
}

export function append(node: Node): handleClientStreamingCall<streams.AppendReq, streams.AppendResp> {
  return (call, respond) => {
    const requests: streams.AppendReq[] = [];
    call.on('data', (request: streams.AppendReq) => requests.push(request));
    countOpened(node, 'openAppends');
    // Emitted when a call is over, however it ended.
    call.once('cancelled', () => node.counts.openAppends--);
    const { session } = (call as unknown as { call: { stream: Http2Stream } }).call.stream;
    call.on('end', async () => {
      // Node also ends a request whose connection has dropped, though the rest of it never came.
      if (!session || session.closed || session.destroyed) return;
      if (node.faults.latency > 0) await setTimeout(node.faults.latency);
      const options = requests[0]?.getOptions();
      if (!options || call.cancelled) return;
      const stream = nameOf(options.getStreamIdentifier());
      const messages = requests.slice(1).map((request) => request.getProposedMessage()!);
      try {
        const last = write(node, call.metadata, stream, expectedOf(options, options.getRevision()), messages);
        if (last !== 'silence') respond(null, new streams.AppendResp().setSuccess(successOf(last)));
      } catch (error) {
        if (!(error instanceof WrongRevision)) return respond(error as Refusal);
        respond(null, new streams.AppendResp().setWrongExpectedVersion(conflictOf(error)));
      }
    });
  };
}

export function deletion(
  node: Node,
  kind: 'softDelete' | 'tombstone',
): handleUnaryCall<streams.DeleteReq | streams.TombstoneReq, streams.DeleteResp | streams.TombstoneResp> {
  const Response = kind === 'softDelete' ? streams.DeleteResp : streams.TombstoneResp;
  return ({ request, metadata }, respond) => {
    try {
      if (admit(node, 'append', metadata) === 'hang') return;
      const options = request.getOptions()!;
      const stream = nameOf(options.getStreamIdentifier());
      const at = String(node.database[kind](stream, expectedOf(options, options.getRevision())).position);
      respond(null, new Response().setPosition(new Response.Position().setCommitPosition(at).setPreparePosition(at)));
    } catch (error) {
      respond(error as Refusal);
    }
  };
}

function toProposed(message: ProposedMessage): Proposed {
  const id = message.getId()?.getString().toLowerCase() ?? '';
  const type = message.getMetadataMap().get('type');
  const contentType = message.getMetadataMap().get('content-type');
  if (!UUID.test(id) || id === NIL) throw refusals.invalid('Invalid event id');
  if (!type || !contentType) throw refusals.invalid('Required metadata is missing: type, content-type');
  return { id, type, contentType, data: message.getData_asU8(), metadata: message.getCustomMetadata_asU8() };
}

function successOf(last: LogRecord | undefined): streams.AppendResp.Success {
  const success = new streams.AppendResp.Success();
  if (!last) return success.setNoStream(new shared.Empty()).setNoPosition(new shared.Empty());
  success.setCurrentRevision(String(last.revision));
  if (last.position === NO_POSITION) return success.setNoPosition(new shared.Empty());
  const at = String(last.position);
  return success.setPosition(new streams.AppendResp.Position().setCommitPosition(at).setPreparePosition(at));
}

function conflictOf({ expected, actual }: WrongRevision): streams.AppendResp.WrongExpectedVersion {
  const conflict = new streams.AppendResp.WrongExpectedVersion();
  if (actual < 0) conflict.setCurrentNoStream(new shared.Empty());
  else conflict.setCurrentRevision(String(actual));
  if (expected === 'any') return conflict.setExpectedAny(new shared.Empty());
  if (expected === 'no_stream') return conflict.setExpectedNoStream(new shared.Empty());
  if (expected === 'stream_exists') return conflict.setExpectedStreamExists(new shared.Empty());
  return conflict.setExpectedRevision(String(expected));
}
