import { valuesIn } from '../cluster/member.js';
import type { Membership } from '../cluster/membership.js';
import { CHECKPOINT_KEYS, guardOf, type Checkpoint, type Checkpoints } from '../consumers/checkpoints.js';
import { untilNotOvertaken } from '../consumers/failure.js';
import { Amender } from '../log/amendments/amender.js';
import { BLANK, type Amendment } from '../log/amendments/amendment.js';
import { expectingNoAmendment } from '../log/amendments/appends.js';
import { CLAIMS, KEY_USES } from '../log/amendments/mentions.js';
import type { EventLog, LogEvent } from '../log/event-log.js';
import { reactionOfLedger } from '../reactions/ledger-stream.js';
import { streamsOfAll } from './affected-rows.js';
import type { AmendedReactions } from './amended-reactions.js';
import { OldTexts } from './old-texts.js';
import type { UnneededClaims } from './unneeded-claims.js';

/** Takes the data of amended streams out of the log, with all that the library's own events have of it. */
export class AmendedLog {
  constructor(
    private readonly log: EventLog,
    private readonly membership: Membership,
    private readonly checkpoints: Checkpoints,
    private readonly claims: UnneededClaims,
    private readonly reactions: AmendedReactions,
  ) {}

  /** False if it must start over. The streams' own events go last, as they tell what the old values were. */
  async purge(amendments: readonly Amendment[], signal: AbortSignal): Promise<boolean> {
    const { purger } = this.log;
    const [amender, streams, texts] = [new Amender(amendments), streamsOfAll(amendments), new OldTexts()];
    await this.moveCheckpointsBack((event) => amender.amend(event) === event);
    const redacted = streams.filter((stream) => !amender.isErased(stream));
    for await (const events of redacted.length > 0 ? purger.storedEvents(redacted) : []) {
      for (const event of events) texts.add(event, amender.versionsOf(event).at(-1) ?? event);
    }
    const rewrite = { amendments, edit: (event: LogEvent): LogEvent => texts.removeFrom(amender.amend(event)) };
    const lastMentions = new Map<string, number>();
    for await (const mentions of purger.storedMentions(streams)) {
      signal.throwIfAborted();
      for (const { stream, revision } of mentions) if (reactionOfLedger(stream)) lastMentions.set(stream, revision);
      const gone = mentions.filter((event) => amender.amend(event).type === BLANK);
      const keys = new Set(gone.filter(({ stream }) => stream.startsWith(KEY_USES)));
      await this.reactions.unlistTimers(gone);
      if (!(await this.removeHashes([...keys], mentions))) return false;
      if (
        !(await purger.purgeMentions(
          mentions.filter((each) => !keys.has(each)),
          rewrite,
        ))
      )
        return false;
    }
    await this.truncateLedgers(lastMentions, signal);
    return purger.purgeStreams(streams, rewrite);
  }

  /** A consumer that stands still at an erased event would take the log for another once a scavenge has removed that. */
  private async moveCheckpointsBack(isKept: (event: LogEvent) => boolean): Promise<void> {
    const { scavenged } = this.log.purger;
    if (!scavenged) return;
    await untilNotOvertaken(async () => {
      for (const checkpoint of valuesIn<Checkpoint>(await this.membership.refresh(), CHECKPOINT_KEYS)) {
        const { position, id } = await scavenged.lastKeptAt(checkpoint, isKept);
        if (position !== checkpoint.position) await this.checkpoints.commit([guardOf(checkpoint, { position, id })]);
      }
    });
  }

  /** Where a ledger's reports cannot be changed, those with a failure's message go with all that came before them. */
  private async truncateLedgers(lastMentions: ReadonlyMap<string, number>, signal: AbortSignal): Promise<void> {
    const { scavenged } = this.log.purger;
    for (const [stream, through] of lastMentions) {
      const reaction = reactionOfLedger(stream);
      if (!scavenged || reaction === undefined) continue;
      const base = await this.reactions.shortenLedger(reaction, through, signal);
      const isTruncated = (event: LogEvent): boolean => event.stream === stream && event.revision < base;
      await this.moveCheckpointsBack((event) => !isTruncated(event) && this.log.amendments.amend(event) === event);
      await scavenged.truncate(stream, base);
    }
  }

  /** Where a removed stream can never start anew, a claim's must stay, or nobody could have its key again. */
  private async removeHashes(keys: readonly LogEvent[], mentions: readonly LogEvent[]): Promise<boolean> {
    const { log } = this;
    const fence = expectingNoAmendment(log);
    const names = mentions.map(({ stream }) => stream).filter((name) => log.purger.rewrites && name.startsWith(CLAIMS));
    const { events, alongside } = await this.claims.among(new Set(names));
    return log.purger.remove([...keys, ...events], [...fence, ...alongside]);
  }
}
