import { isDeepStrictEqual } from 'node:util';
import { COUNTERS } from './app.js';
import { groupBy } from './group-by.js';
import { keyIn, type History } from './history.js';
import { only, type Timed } from './journal.js';
import { SINCE, STEADY_RELEASE } from './releases.js';

/** Tests what the processes were told against what the log holds. */
export function* checkJournals(notes: readonly Timed[], history: History): Generator<string> {
  yield* history.violations;
  yield* only('violation', notes).map(({ message }) => message);
  yield* checkCommands(notes, history);
  yield* checkKeys(notes, history);
  yield* checkRows(notes, history);
  yield* history.joined.check(notes);
  for (const { email, expected, found } of only('owner', notes)) {
    if (!found.includes(expected)) yield `${expected} took ${email}, and a lookup that waited for that found ${found}`;
  }
  for (const { projection, entries } of only('listing', notes)) {
    if (entries !== COUNTERS.length) yield `an index of ${projection} listed ${entries} of ${COUNTERS.length} rows`;
  }
}

function* checkCommands(notes: readonly Timed[], { commands, people }: History): Generator<string> {
  const sends = groupBy(only('sent', notes), ({ input }) => input.token);
  const acknowledgements = groupBy(only('acknowledged', notes), ({ token }) => token);
  const failures = groupBy(only('failed', notes), ({ token }) => token);

  for (const [token, tries] of sends) {
    const events = commands.get(token) ?? [];
    const results = (acknowledgements.get(token) ?? []).map(({ result }) => result);
    const sureFailures = (failures.get(token) ?? []).filter(({ code }) => code !== 'outcome-unknown');
    const expected = tries[0]!.input.amounts?.length ?? 1;
    const { stream, nth } = events.at(-1) ?? {};
    if (!stream) {
      if (results.length > 0 && !people.erased.has(tries[0]!.input.id)) yield `${token} was acknowledged and is lost`;
      continue;
    }
    if (events.length !== expected) yield `${token} has ${events.length} events in the log, not ${expected}`;
    if (sureFailures.length === tries.length) yield `${token} failed with ${sureFailures[0]!.code} and took effect`;
    const truth = { ...results[0], stream, ...(nth !== undefined && { revision: nth }) };
    if (results.some((result) => !isDeepStrictEqual(result, truth))) yield `${token} was given a wrong result`;
  }

  let latest = { token: '', at: 0 };
  for (const token of commands.keys()) {
    const sent = sends.get(token)?.[0];
    if (!sent) yield `${token} is in the log, and nobody sent it`;
    if ((acknowledgements.get(token)?.[0]?.at ?? Infinity) < latest.at) {
      yield `${token} was acknowledged before ${latest.token} was sent, and comes after it in the log`;
    }
    if (sent && sent.at > latest.at) latest = { token, at: sent.at };
  }
}

/** A writer with the rule must respect every claim, and all that older code had finished before the command was sent. */
function* checkKeys(notes: readonly Timed[], { clashes }: History): Generator<string> {
  const sends = groupBy(only('sent', notes), ({ input }) => input.token);
  const acknowledgements = groupBy(only('acknowledged', notes), ({ token }) => token);
  for (const { gain, rival } of clashes) {
    const wasClaimed =
      rival.release >= SINCE.uniqueRule && keyIn(rival.release, rival.email) === keyIn(gain.release, gain.email);
    const wasDone = (acknowledgements.get(rival.token)?.[0]?.at ?? Infinity) < (sends.get(gain.token)?.[0]?.at ?? 0);
    if (wasClaimed || (wasDone && rival.release <= gain.release)) {
      yield `${gain.token} gave ${gain.email} two owners: ${gain.id}, and ${rival.id} by ${rival.token}`;
    }
  }
}

function* checkRows(notes: readonly Timed[], { countersIn }: History): Generator<string> {
  const acknowledgements = groupBy(only('acknowledged', notes), ({ result }) => result.stream);
  const revisionAt = (id: string, time: number) =>
    acknowledgements.get(`counter-${id}`)!.reduce((most, { at, result }) => {
      return at < time ? Math.max(most, result.revision) : most;
    }, 0);

  for (const { projection, id, row, sees, release = STEADY_RELEASE } of only('row', notes)) {
    if (!row || !isDeepStrictEqual(row, countersIn(release).get(id)?.[row.count - 1])) {
      yield `${projection} gave ${JSON.stringify(row)} for ${id}, which no replay passes through`;
    } else if (sees) {
      const revision = 'revision' in sees ? sees.revision : revisionAt(id, sees.allBefore);
      if (row.count <= revision) yield `${projection} gave ${id} at revision ${row.count - 1}, not yet ${revision}`;
    }
  }
}
