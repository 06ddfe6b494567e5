import type { View } from '../cluster/member.js';
import { checkpointIn } from '../consumers/checkpoints.js';
import { limits } from '../limits.js';
import type { EventLog } from '../log/event-log.js';
import { abilitiesOf, isPausedIn, partitionOfReaction, reactionsIn, workersOf } from '../reactions/control-items.js';
import type { Reaction } from '../reactions/define-reaction.js';
import type { Ledger } from '../reactions/ledger.js';
import type { Ledgers } from '../reactions/ledgers.js';
import { parkedIn } from '../reactions/parked-streams.js';
import { isParked, lengthOf } from '../reactions/queue.js';
import type { ReactionWorkers } from '../reactions/reaction-workers.js';
import { TimerIndex } from '../reactions/timer-index.js';
import { namesOf } from '../schemas/check-options.js';
import type { Store } from '../store/store.js';
import { counted } from '../text/wording.js';
import { lagOf, STALL_MS, type Context } from './probes.js';
import type { ReactionStatus } from './status.js';

/** A handler that fails once or twice needs no operator. */
const FAILURES_TO_SHOW = 3;

/** The reactions' part of the status. Their problems need an operator, but no server out of service. */
export class ReactionStatuses {
  constructor(
    private readonly reactions: readonly Reaction[],
    private readonly store: Store,
    private readonly log: EventLog,
    private readonly ledgers: Ledgers,
    private readonly workers: ReactionWorkers,
  ) {}

  async read(context: Context): Promise<{ statuses: ReactionStatus[]; problems: string[]; unused: string[] }> {
    const { view } = context;
    const all = await Promise.all(this.reactions.map((reaction) => this.readOne(context, reaction)));
    const isUsed = (name: string): boolean =>
      namesOf(this.reactions).includes(name) || view.alive.some((member) => abilitiesOf(member, name));
    return {
      statuses: all.map(({ status }) => status),
      problems: all.flatMap(({ status, problems }) => problems.map((each) => `Reaction "${status.name}" ${each}`)),
      unused: reactionsIn(view).filter((name) => !isUsed(name)),
    };
  }

  private async readOne(
    { view, head, probe }: Context,
    reaction: Reaction,
  ): Promise<{ status: ReactionStatus; problems: string[] }> {
    const { name } = reaction;
    const checkpoint = checkpointIn(view, partitionOfReaction(reaction));
    // In this order, as a due timer is in the ledger before it leaves the index.
    const timer = await probe?.('store', new TimerIndex(this.store, name).first());
    const ledger = head ? await probe?.('log', this.ledgers.read(name)) : null;
    const start = ledger?.header.start;
    // A checkpoint of another edition or log is about to go back to the start.
    const isCurrent = start && checkpoint && (checkpoint.edition ?? 0) === ledger.header.edition;
    const position =
      (isCurrent && (await probe?.('log', this.log.contains(checkpoint))) ? checkpoint : start)?.position ?? null;
    const lag =
      probe && position && head ? await lagOf(this.log, position, head, probe) : { events: null, seconds: null };
    const queues = [...(ledger?.queues.values() ?? [])].filter((queue) => !isParked(queue));
    const overdueMs = timer ? this.workers.now() - timer.at : -1;
    const owner = view.alive.find(({ id }) => id === checkpoint?.owner)?.id ?? null;
    const blocks = ledger ? blocksOf(view, ledger) : [];
    if (checkpoint?.halted) blocks.push(`has halted: ${checkpoint.halted.message}`);

    const stateOf = (): ReactionStatus['state'] => {
      if (!ledger || !head || timer === null) return 'unknown';
      if (!position) return 'not-started';
      if (isPausedIn(view, name)) return 'paused';
      if (blocks.length > 0) return 'stalled';
      if (position >= head && queues.length === 0 && overdueMs < 0) return 'live';
      const isDue = queues.some(({ failure }) => (failure?.retryAt ?? 0) < Date.now() - STALL_MS);
      const waitingMs = isDue ? Infinity : Math.max((lag.seconds ?? 0) * 1_000, overdueMs);
      const stillMs = Math.min(waitingMs, Math.abs(Date.now() - Math.max(checkpoint?.movedAt ?? 0, ledger.recordedAt)));
      return stillMs > STALL_MS + (owner ? reaction.timeout : 0) ? 'stalled' : 'catching-up';
    };
    const status: ReactionStatus = {
      ...{ name, state: stateOf(), position, lag, owner },
      queued: ledger ? queues.reduce((sum, queue) => sum + lengthOf(queue), 0) : null,
      parked: ledger ? parkedIn(ledger) : null,
      nextTimerAt: timer ? new Date(timer.at).toISOString() : null,
    };
    const failing = queues.flatMap(({ failure }) => (failure && failure.attempts >= FAILURES_TO_SHOW ? failure : []));
    const problems = [
      ...blocks,
      status.state === 'stalled' && blocks.length === 0 && 'is behind and not moving. Is a worker running?',
      status.state === 'not-started' &&
        'has not started, so it misses the events until an app or a worker with it does',
      status.parked && `has ${counted(status.parked, 'parked event')}`,
      failing[0] && `keeps failing for ${counted(failing.length, 'stream')}: ${failing[0].message}`,
    ];
    return { status, problems: problems.flatMap((problem) => problem || []) };
  }
}

/** What holds work up until someone acts. */
function blocksOf(view: View, { reaction, header, queues }: Ledger): string[] {
  const abilities = workersOf(view, reaction).flatMap((member) => abilitiesOf(member, reaction) ?? []);
  const lacks = new Set([...queues.values()].flatMap((queue) => queue.lacks ?? []));
  return [
    ...[...lacks]
      .filter((ability) => !abilities.includes(ability))
      .map(
        (ability) =>
          `has work that needs ${ability}, which no worker has. Deploy one, or give that work up with "drop"`,
      ),
    ...(header.isImporting ? ['waits for an import to end. If that was cut short, run it again, or "resume"'] : []),
    ...(queues.size >= limits.unfinishedStreams
      ? [`has ${counted(queues.size, 'unfinished stream')}, and takes no more`]
      : []),
  ];
}
