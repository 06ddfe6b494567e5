import { status, type handleBidiStreamingCall, type Metadata } from '@grpc/grpc-js';
import any from 'google-protobuf/google/protobuf/any_pb.js';
import empty from 'google-protobuf/google/protobuf/empty_pb.js';
import { checkLeader, type Node } from './node.js';
import { refusals, WrongRevision, type Refusal } from './refusals.js';
import { nameOf, rpcStatus, shared, streams } from './stubs.js';
import { expectedOf, write } from './writes.js';

/** Appends that share one call: each comes in chunks under a correlation id, and fails in its reply, not in the status. */
export function batchAppend(node: Node): handleBidiStreamingCall<streams.BatchAppendReq, streams.BatchAppendResp> {
  return (call) => {
    node.counts.batchAppend++;
    const pending = new Map<string, streams.BatchAppendReq[]>();
    call.on('end', () => call.end());
    call.on('data', (chunk: streams.BatchAppendReq) => {
      try {
        checkLeader(node, call.metadata);
      } catch (error) {
        return call.emit('error', error);
      }
      const id = chunk.getCorrelationId()!.getString();
      const chunks = [...(pending.get(id) ?? []), chunk];
      if (!chunk.getIsFinal()) return pending.set(id, chunks);
      pending.delete(id);
      const reply = replyTo(node, call.metadata, chunks);
      if (reply) call.write(reply.setCorrelationId(chunk.getCorrelationId()));
    });
  };
}

function replyTo(
  node: Node,
  metadata: Metadata,
  chunks: streams.BatchAppendReq[],
): streams.BatchAppendResp | undefined {
  const options = chunks[0]!.getOptions()!;
  const reply = new streams.BatchAppendResp().setStreamIdentifier(options.getStreamIdentifier());
  try {
    if ((options.getDeadline()?.toDate().getTime() ?? Infinity) <= Date.now()) throw refusals.timeout();
    const expected = expectedOf(options, options.getStreamPosition());
    const messages = chunks.flatMap((chunk) => chunk.getProposedMessagesList());
    const last = write(node, metadata, nameOf(options.getStreamIdentifier()), expected, messages);
    if (last === 'silence') return undefined;
    const success = new streams.BatchAppendResp.Success();
    if (!last) return reply.setSuccess(success.setNoStream(new empty.Empty()));
    const at = String(last.position);
    const position = new shared.AllStreamPosition().setCommitPosition(at).setPreparePosition(at);
    return reply.setSuccess(success.setCurrentRevision(String(last.revision)).setPosition(position));
  } catch (error) {
    const refusal = error as Refusal;
    const [name, detail] = detailOf(refusal);
    const details = new any.Any();
    details.pack(detail.serializeBinary(), `event_store.client.${name}`);
    return reply.setError(
      new rpcStatus.Status().setCode(Number(refusal.code)).setMessage(refusal.message).setDetails(details),
    );
  }
}

function detailOf(refusal: Refusal): [name: string, detail: { serializeBinary(): Uint8Array }] {
  if (refusal instanceof WrongRevision) return ['WrongExpectedVersion', conflictOf(refusal)];
  const { exception, 'maximum-append-size': limit } = refusal.trailers;
  if (limit)
    return ['MaximumAppendSizeExceeded', new shared.MaximumAppendSizeExceeded().setMaxappendsize(Number(limit))];
  if (exception === 'stream-deleted') return ['StreamDeleted', new shared.StreamDeleted()];
  if (exception === 'access-denied' || refusal.code === status.UNAUTHENTICATED) {
    return ['AccessDenied', new shared.AccessDenied()];
  }
  if (refusal.code === status.ABORTED) return ['Timeout', new shared.Timeout()];
  return ['BadRequest', new shared.BadRequest().setMessage(refusal.message)];
}

function conflictOf({ expected, actual }: WrongRevision): shared.WrongExpectedVersion {
  const conflict = new shared.WrongExpectedVersion();
  if (actual < 0) conflict.setCurrentNoStream(new empty.Empty());
  else conflict.setCurrentStreamRevision(String(actual));
  if (expected === 'any') return conflict.setExpectedAny(new empty.Empty());
  if (expected === 'no_stream') return conflict.setExpectedNoStream(new empty.Empty());
  if (expected === 'stream_exists') return conflict.setExpectedStreamExists(new empty.Empty());
  return conflict.setExpectedStreamPosition(String(expected));
}
