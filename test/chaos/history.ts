import type { PortableEvent } from 'indextable';

// A plain fold of the log, which shares no code with the library or with the app's handlers.

export interface Tally {
  readonly kind: 'counter';
  readonly count: number;
  readonly total: number;
  readonly trail: number;
  readonly digit: number;
}

export interface History {
  /** Each counter's row after each of its events. */
  readonly counters: Map<string, Tally[]>;
  readonly emails: Map<string, string>;
  /** The events of each command, in the order of the commands' first events. */
  readonly commands: Map<string, { stream: string; nth?: number }[]>;
  readonly violations: string[];
}

export function replay(events: readonly PortableEvent[]): History {
  const history: History = { counters: new Map(), emails: new Map(), commands: new Map(), violations: [] };
  const { counters, emails, commands, violations } = history;
  for (const { stream, type, data } of events) {
    const id = stream.slice(stream.indexOf('-') + 1);
    const { token, amount, nth, email } = data as { token: string; amount: number; nth: number; email: string };
    commands.set(token, [...(commands.get(token) ?? []), { stream, nth }]);
    if (type === 'Added') {
      const rows = counters.get(id) ?? [];
      if (nth !== rows.length) violations.push(`${token} was decided at event ${nth} of ${id}, not ${rows.length}`);
      const { total = 0, trail = 0 } = rows.at(-1) ?? {};
      const next = { total: total + amount, trail: (trail * 31 + amount) % 1_000_003, digit: (total + amount) % 10 };
      rows.push({ kind: 'counter', count: rows.length + 1, ...next });
      counters.set(id, rows);
      continue;
    }
    if (emails.delete(id) === (type === 'UserRegistered')) violations.push(`${token} was decided on a stale user`);
    if (type === 'UserDeleted') continue;
    const [rival] = [...emails].find(([, held]) => held.toLowerCase() === email.toLowerCase()) ?? [];
    if (rival) violations.push(`${token} gave ${email} two owners: ${rival} and ${id}`);
    emails.set(id, email);
  }
  return history;
}
