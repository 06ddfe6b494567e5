// What the sample files hold, by plain loops. It shares no code with the library or the examples' loaders.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

/** Holds chinook/ and films/, which examples/README.md credits. Tests that need it are skipped without it. */
export const sampleDataDir = process.env.SAMPLE_DATA_DIR;

export const sampleFiles = {
  customers: join(sampleDataDir ?? '', 'chinook/Customer.csv'),
  invoices: join(sampleDataDir ?? '', 'chinook/Invoice.csv'),
  films: join(sampleDataDir ?? '', 'films/films-2000-2023.jsonl'),
};

const linesOf = (file: string) => readFileSync(file, 'utf8').trim().split(/\r?\n/);
const byCodePoint = (one: string, other: string) => Buffer.compare(Buffer.from(one), Buffer.from(other));

/** Neither file quotes a field. */
function recordsOf(file: string) {
  const [header, ...records] = linesOf(file).map((line) => line.split(','));
  return records.map((record) => (column: string) => record[header!.indexOf(column)]!);
}

/** By date, and then by id. */
function invoices() {
  const customers = recordsOf(sampleFiles.customers);
  return recordsOf(sampleFiles.invoices)
    .map((invoice) => {
      const [units, decimals = ''] = invoice('Total').split('.');
      return {
        id: invoice('InvoiceId'),
        date: invoice('InvoiceDate'),
        cents: Number(`${units}${decimals.padEnd(2, '0')}`),
        country: customers.find((customer) => customer('CustomerId') === invoice('CustomerId'))!('Country'),
      };
    })
    .sort((one, other) => byCodePoint(one.date, other.date) || byCodePoint(one.id, other.id));
}

export function invoiceIdsByCountry() {
  const ids: Record<string, string[]> = {};
  for (const { id, country } of invoices()) (ids[country] ??= []).push(id);
  return ids;
}

/** By country, and then by year. */
export function revenueByCountryAndYear() {
  const groups: Record<string, { country: string; year: number; count: number; cents: number }> = {};
  for (const { country, date, cents } of invoices()) {
    const year = Number(date.slice(0, 4));
    const group = (groups[`${country} ${year}`] ??= { country, year, count: 0, cents: 0 });
    group.count += 1;
    group.cents += cents;
  }
  return Object.values(groups)
    .sort((one, other) => byCodePoint(one.country, other.country) || one.year - other.year)
    .map(({ country, year, count, cents }) => ({ key: [country, year], count, sum: { total: cents / 100 } }));
}

/** The most films first, and ties by name. */
export function tenBusiestActors() {
  const counts = new Map<string, number>();
  for (const line of linesOf(sampleFiles.films)) {
    for (const actor of new Set<string>(JSON.parse(line).cast)) counts.set(actor, (counts.get(actor) ?? 0) + 1);
  }
  return [...counts]
    .sort(([actor, count], [other, otherCount]) => otherCount - count || byCodePoint(actor, other))
    .slice(0, 10)
    .map(([key, count]) => ({ key, count, sum: {} }));
}
