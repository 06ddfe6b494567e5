import { context, SpanKind, SpanStatusCode, trace, TraceFlags, type Link, type Span } from '@opentelemetry/api';
import { IndexTableError } from './errors.js';
import { listOf } from './values/plain-data.js';

// Without an OpenTelemetry SDK no span records, and nothing here stores or keeps anything.

type Metadata = Readonly<Record<string, unknown>>;

/** As many as the SDK keeps by default. */
const LINKS_PER_BATCH = 128;

/** Runs a command in a span. While that records, `work` gets metadata that names it, for the command's events. */
export function traceCommand<Result>(name: string, work: (cause?: Metadata) => Promise<Result>): Promise<Result> {
  const attributes = { 'indextable.command': name };
  const span = trace.getTracer('indextable').startSpan(`dispatch ${name}`, { kind: SpanKind.PRODUCER, attributes });
  if (!span.isRecording()) return work();
  const { traceId, spanId } = span.spanContext();
  return within(span, () => work({ $traceId: traceId, $spanId: spanId }));
}

/** Runs a reaction's handler or timer in a span that links to the command behind its event. */
export function traceReaction(reaction: string, metadata: Metadata, work: () => Promise<void>): Promise<void> {
  const attributes = { 'indextable.reaction': reaction };
  const options = { kind: SpanKind.CONSUMER, root: true, links: listOf(linkIn(metadata)).slice(), attributes };
  const span = trace.getTracer('indextable').startSpan(`react ${reaction}`, options);
  return span.isRecording() ? within(span, work) : work();
}

function linkIn({ $traceId: traceId, $spanId: spanId }: Metadata): Link | undefined {
  if (typeof traceId !== 'string' || typeof spanId !== 'string') return undefined;
  const cause = { traceId, spanId, traceFlags: TraceFlags.SAMPLED, isRemote: true };
  return trace.isSpanContextValid(cause) ? { context: cause } : undefined;
}

/** The recorded commands behind a batch's events. */
export class Causes {
  private readonly links = new Map<string, Link>();

  add(metadata: Metadata): void {
    const link = this.links.size < LINKS_PER_BATCH && linkIn(metadata);
    if (link) this.links.set(link.context.spanId, link);
  }

  /** Commits in a span that links to them, if there are any. A batch serves many traces, so it is part of none. */
  traceBatch<Result>(projection: string, events: number, commit: () => Promise<Result>): Promise<Result> {
    if (this.links.size === 0) return commit();
    const attributes = { 'indextable.projection': projection, 'indextable.events': events };
    const options = { kind: SpanKind.CONSUMER, root: true, links: [...this.links.values()], attributes };
    return within(trace.getTracer('indextable').startSpan(`project ${projection}`, options), commit);
  }
}

async function within<Result>(span: Span, work: () => Promise<Result>): Promise<Result> {
  try {
    return await context.with(trace.setSpan(context.active(), span), work);
  } catch (error) {
    // Only the code: a message may quote users' data.
    span.setAttribute('error.type', error instanceof IndexTableError ? error.code : '_OTHER');
    span.setStatus({ code: SpanStatusCode.ERROR });
    throw error;
  } finally {
    span.end();
  }
}
