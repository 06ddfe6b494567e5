import type { Activities } from '../activity.js';
import type { Membership } from '../cluster/membership.js';
import type { UniqueRules } from '../commands/unique-rules.js';
import { replacedMeanwhile } from '../consumers/leases.js';
import type { EventLog } from '../log/event-log.js';
import type { Projection } from '../projections/define-projection.js';
import type { Catalog } from '../tables/catalog.js';
import { withoutProblems } from '../tables/generation.js';
import { checkCanKeep } from '../tables/generation-choice.js';
import type { DerivedCheck } from './derived-check.js';
import { Findings, type VerifyReport } from './findings.js';
import { hasFaultsLeft, type LogReport } from './log-report.js';
import { paceOf } from './pace.js';
import type { RowCheck } from './row-check.js';

/** Background checks rest this long for each millisecond of work. */
export const BACKGROUND_REST = 4;

const FAULTS_LISTED = 100;

export interface VerifyOptions {
  readonly repair?: boolean;
  /** `false` checks only indexes against rows, and reads no events. */
  readonly replay?: boolean;
  /** Whether to check the built-in log itself. It is as `replay` unless given. */
  readonly log?: boolean;
  readonly signal?: AbortSignal;
}

export class Verifier {
  constructor(
    private readonly log: EventLog,
    private readonly membership: Membership,
    private readonly activities: Activities,
    private readonly catalog: Catalog,
    private readonly rows: RowCheck,
    private readonly derived: DerivedCheck,
    private readonly rules: UniqueRules,
  ) {}

  async verify(
    projection: Projection,
    options: VerifyOptions & { signal: AbortSignal },
    rest = 0,
  ): Promise<VerifyReport> {
    const { repair = false, signal } = options;
    const { name, categories } = projection;
    await this.membership.join();
    const generation = await this.catalog.serving(projection);
    checkCanKeep(projection, generation);
    const findings = new Findings(repair, signal, rest);
    const log = (options.log ?? options.replay ?? true) ? await this.verifyLog(options, rest) : null;
    // A replay of a broken log is nothing to compare rows with, let alone to repair them from.
    const replay = (options.replay ?? true) && !hasFaultsLeft(log);
    // Rows first, so that a repair derives entries from mended rows.
    if (replay) await this.rows.run(projection, generation, findings);
    await this.derived.run(projection, generation, findings);
    if (!(await this.catalog.stillHas(generation))) throw replacedMeanwhile(name);
    const duplicates = replay ? await this.rules.rescan(categories, signal, repair) : [];

    const { counts, differences, total } = findings;
    if (counts.repaired > 0)
      this.activities.report({ type: 'repaired', projection: name, differences: counts.repaired });
    if (repair && total === counts.repaired) {
      await this.catalog.update(name, (entry) => withoutProblems(entry, generation, replay));
    }
    const ok = total === 0 && duplicates.length === 0 && log?.ok !== false;
    return { projection: name, ok, ...counts, differences, duplicates, log };
  }

  /** Null for a log that another database keeps whole. */
  async verifyLog(
    { repair = false, signal }: { repair?: boolean; signal: AbortSignal },
    rest = 0,
  ): Promise<LogReport | null> {
    const report = { found: 0, repaired: 0, faults: [] as string[] };
    const found = (fault: string, isRepaired = false): void => {
      if (report.found++ < FAULTS_LISTED) report.faults.push(fault);
      if (isRepaired) report.repaired++;
    };
    const events = await this.log.inspect?.({ repair, found, pace: paceOf(rest, signal) });
    return events === undefined ? null : { ok: report.found === 0, events, ...report };
  }
}
