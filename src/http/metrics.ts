import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { Activity } from '../activity.js';
import { STATES, type ProjectionStatus, type Status } from '../status/status.js';

const SECONDS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10];

/** Each is left out while it is unknown, so that an outage never reads as zero lag. */
const PROJECTION_GAUGES: readonly [string, string, (status: ProjectionStatus) => number | null | undefined][] = [
  ['lag_events', 'Events that the projection has yet to pass.', ({ lag }) => lag.events],
  ['lag_seconds', 'Age of the oldest event that the projection has yet to pass.', ({ lag }) => lag.seconds],
  ['parked_events', 'Events that are parked.', ({ parked }) => parked],
  ['generation', 'The generation that answers queries.', ({ generation }) => generation],
  ['rebuild_events', 'Events that the rebuild under way has replayed.', ({ rebuild }) => rebuild?.events],
];

/** Counters and histograms tell of this process. Gauges come from the status, and so tell of every process. */
export class Metrics {
  private readonly registry = new Registry();
  readonly contentType: string = this.registry.contentType;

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
  private readonly troubles = this.counter('background_errors', 'Failures of background work, which is retried.');
  private readonly commandTime = this.histogram('command', 'Time from dispatch to outcome.', 'command');
  private readonly batchTime = this.histogram('batch', "Time to commit a worker's batch.", 'projection');
  private readonly requestTime = this.histogram('http_request', 'Time to answer a request.', 'operation', 'status');

  /** Series start at zero, so that `increase` sees their first step. */
  constructor(projections: readonly { readonly name: string }[]) {
    for (const { name: projection } of projections) {
      for (const counter of [this.events, this.halts, this.repairs]) counter.inc({ projection }, 0);
    }
  }

  record(activity: Activity): void {
    switch (activity.type) {
      case 'command':
        this.commands.inc({ command: activity.name, outcome: activity.outcome });
        return this.commandTime.observe({ command: activity.name }, activity.ms / 1_000);
      case 'batch':
        this.events.inc({ projection: activity.projection }, activity.events);
        return this.batchTime.observe({ projection: activity.projection }, activity.ms / 1_000);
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
    const gauge = (name: string, help: string, ...labelNames: string[]): Gauge =>
      new Gauge({ name: `indextable_${name}`, help, labelNames, registers: [page] });

    gauge('ready', '1 while /health/ready succeeds.').set(Number(status.ready));
    gauge('workers', 'Processes that run workers.').set(status.workers.length);
    const states = gauge('projection_state', '1 for the state that the projection is in.', 'projection', 'state');
    for (const { name: projection, state: current } of status.projections) {
      for (const state of STATES) states.set({ projection, state }, Number(state === current));
    }
    for (const [name, help, read] of PROJECTION_GAUGES) {
      const series = gauge(`projection_${name}`, help, 'projection');
      for (const each of status.projections) {
        const value = read(each);
        if (typeof value === 'number') series.set({ projection: each.name }, value);
      }
    }
    return page.metrics();
  }

  private counter(name: string, help: string, ...labelNames: string[]): Counter {
    return new Counter({ name: `indextable_${name}_total`, help, labelNames, registers: [this.registry] });
  }

  private histogram(of: string, help: string, ...labelNames: string[]): Histogram {
    const name = `indextable_${of}_duration_seconds`;
    return new Histogram({ name, help, labelNames, buckets: SECONDS, registers: [this.registry] });
  }
}
