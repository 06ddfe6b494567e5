import { allFinished } from '../async/all-finished.js';
import { CONTROL, SIGNALS, type Identity } from '../cluster/member.js';
import type { Membership } from '../cluster/membership.js';
import type { Duty, Supervisor } from '../cluster/supervisor.js';
import { SNAPSHOTS } from '../commands/snapshots.js';
import type { UniqueRules } from '../commands/unique-rules.js';
import { IndexTableError } from '../errors.js';
import type { EventLog } from '../log/event-log.js';
import { START } from '../log/position.js';
import { abilitiesOf } from '../reactions/control-items.js';
import type { ReactionControls } from '../reactions/reaction-controls.js';
import { BUILDING } from '../rebuild/rebuilder.js';
import type { Store } from '../store/store.js';
import type { Catalog } from '../tables/catalog.js';
import { checkDefinition } from '../tables/check-definition.js';
import type { Controls } from '../tables/controls.js';
import { DISCARDS } from '../tables/discards.js';
import type { InlineProjections } from '../tables/inline-projections.js';
import type { AppDefinition } from './define-app.js';

/** Checks the definitions against the store, and starts the background work. */
export class Starter {
  constructor(
    private readonly definition: AppDefinition,
    private readonly store: Store,
    private readonly log: EventLog,
    private readonly membership: Membership,
    private readonly supervisor: Supervisor,
    private readonly catalog: Catalog,
    private readonly controls: Controls,
    private readonly inline: InlineProjections,
    private readonly rules: UniqueRules,
    private readonly reactionControls: ReactionControls,
  ) {}

  async start(identity: Identity, duties: readonly Duty[]): Promise<void> {
    const { log, membership, supervisor } = this;
    const [{ aggregates, projections }, { role }] = [this.definition, identity];
    const reactions = this.definition.reactions.filter(({ name }) => abilitiesOf(identity, name));
    const inline = projections.find((projection) => projection.inline);
    if (inline && (!log.writeInline || !this.store.isAtomic)) {
      const reason = this.store.isAtomic
        ? 'no transaction spans EventStoreDB and the store. Use "waitFor", or the built-in log'
        : 'the store has no transaction across tables. Use "waitFor"';
      throw new IndexTableError('invalid-setup', `Projection "${inline.name}" cannot be inline: ${reason}`);
    }
    if (inline && identity.isOnDemand) {
      const reason =
        'its queries catch up by themselves, and its commands open no transaction that a freeze could leave open';
      throw new IndexTableError('invalid-setup', `Projection "${inline.name}" cannot be inline on demand: ${reason}`);
    }
    const hasSnapshots = aggregates.some(({ snapshotVersion }) => snapshotVersion !== undefined);
    await this.store.createTables([CONTROL, SIGNALS, DISCARDS, ...(hasSnapshots ? [SNAPSHOTS] : [])]);
    await allFinished(projections.map((projection) => checkDefinition(this.catalog, projection)));

    const projects = role !== 'none' && projections.length > 0;
    if (inline) log.writeInline?.(this.inline);
    const reacts = role === 'worker' && reactions.length > 0;
    if (projects || reacts || inline) await membership.join();
    if (role === 'worker') void this.joinIfErasing().catch(() => undefined); // The status shows a log that is out of reach.
    if (role === 'worker') await this.rules.start();
    if (projects) await allFinished(projections.map((projection) => this.controls.clearFailures(projection)));
    const head = projects ? await log.head().catch(() => undefined) : undefined;
    supervisor.start(duties);
    if (projects) await membership.refresh();
    // On an empty log the first build is instant. Waiting for it lets inline projections see the first command.
    if (head?.position === START) await supervisor.untilDone(BUILDING);
    await allFinished(reactions.map((reaction) => this.reactionControls.start(reaction)));
    if (reacts) await membership.refresh();
  }

  /** Even a worker with nothing else to do finishes an erasure that was cut short. */
  private async joinIfErasing(): Promise<void> {
    await this.log.amendments.catchUp();
    if (this.log.amendments.unfinished.length > 0) await this.membership.join();
  }
}
