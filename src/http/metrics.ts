import { Counter, Histogram, Registry } from 'prom-client';
import type { Activity } from '../activity.js';
import type { AppDefinition } from '../app/define-app.js';
import { partitionOfReaction } from '../reactions/control-items.js';
import type { Status } from '../status/status.js';
import { addGauges } from './gauges.js';

export const METRICS_TYPE: string = Registry.PROMETHEUS_CONTENT_TYPE;

const SECONDS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10];
/** A handler waits for other systems, by default for up to 30 s. */
const HANDLER_SECONDS = [...SECONDS, 30, 60];

/** Counters and histograms tell of this process. Gauges come from the status, and so tell of every process. */
export class Metrics {
  private readonly registry = new Registry();

  private readonly commands = this.counter(
    'commands',
    'Commands, by outcome: ok or an error code.',
    'command',
    'outcome',
  );
  private readonly events = this.counter('projected_events', 'Events that live workers have passed.', 'projection');
  private readonly halts = this.counter('halts', 'Times that a projection halted.', 'projection');
  private readonly rebuilds = this.counter('rebuilds', 'Rebuilds that reached a phase.', 'projection', 'phase');
  private readonly repairs = this.counter('repairs', 'Differences that were repaired.', 'projection');
  private readonly duplicates = this.counter(
    'duplicates',
    'Unique keys found in several streams.',
    'aggregate',
    'rule',
  );
  private readonly tries = this.counter(
    'reaction_tries',
    'Tries at an event or a timer, by outcome.',
    'reaction',
    'outcome',
  );
  private readonly troubles = this.counter('background_errors', 'Failures of background work, which is retried.');
  private readonly commandTime = this.histogram('command', 'Time from dispatch to outcome.', ['command']);
  private readonly batchTime = this.histogram('batch', "Time to commit a worker's batch.", ['projection']);
  private readonly tryTime = this.histogram(
    'reaction',
    'Time of one try at an event or a timer.',
    ['reaction'],
    HANDLER_SECONDS,
  );
  private readonly requestTime = this.histogram('http_request', 'Time to answer a request.', ['operation', 'status']);
  /** The names under which reactions report their batches, which are no projection's. */
  private readonly reactionConsumers: ReadonlySet<string>;

  /** Series start at zero, so that `increase` sees their first step. */
  constructor({ projections, reactions }: Pick<AppDefinition, 'projections' | 'reactions'>) {
    this.reactionConsumers = new Set(reactions.map((reaction) => partitionOfReaction(reaction).consumer));
    for (const { name: projection } of projections) {
      for (const counter of [this.events, this.halts, this.repairs]) counter.inc({ projection }, 0);
    }
    for (const { name: reaction } of reactions) {
      for (const outcome of ['ok', 'failed', 'parked']) this.tries.inc({ reaction, outcome }, 0);
    }
  }

  record(activity: Activity): void {
    switch (activity.type) {
      case 'command':
        this.commands.inc({ command: activity.name, outcome: activity.outcome });
        return this.commandTime.observe({ command: activity.name }, activity.ms / 1_000);
      case 'batch':
        if (this.reactionConsumers.has(activity.projection)) return;
        this.events.inc({ projection: activity.projection }, activity.events);
        return this.batchTime.observe({ projection: activity.projection }, activity.ms / 1_000);
      case 'reaction':
        this.tries.inc({ reaction: activity.reaction, outcome: activity.outcome });
        return this.tryTime.observe({ reaction: activity.reaction }, activity.ms / 1_000);
      case 'halted':
        return this.halts.inc({ projection: activity.projection });
      case 'rebuild':
        return this.rebuilds.inc({ projection: activity.projection, phase: activity.phase });
      case 'repaired':
        return this.repairs.inc({ projection: activity.projection }, activity.differences);
      case 'duplicate':
        return this.duplicates.inc({ aggregate: activity.aggregate, rule: activity.rule });
      case 'trouble':
        return this.troubles.inc();
    }
  }

  recordRequest(operation: string, status: number, ms: number): void {
    this.requestTime.observe({ operation, status }, ms / 1_000);
  }

  async eventsProjected(): Promise<Record<string, number>> {
    const { values } = await this.events.get();
    return Object.fromEntries(values.map(({ labels, value }) => [String(labels.projection), value]));
  }

  render(status: Status): Promise<string> {
    const page = Registry.merge([this.registry]);
    addGauges(page, status);
    return page.metrics();
  }

  private counter(name: string, help: string, ...labelNames: string[]): Counter {
    return new Counter({ name: `indextable_${name}_total`, help, labelNames, registers: [this.registry] });
  }

  private histogram(of: string, help: string, labelNames: string[], buckets = SECONDS): Histogram {
    const name = `indextable_${of}_duration_seconds`;
    return new Histogram({ name, help, labelNames, buckets, registers: [this.registry] });
  }
}
