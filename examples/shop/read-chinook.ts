import Papa from 'papaparse';
import { z } from 'zod';
import { checked } from '../loading.js';
import { readText } from '../read-text.js';
import type { ShopData } from './fill-shop.js';

const id = z.string().trim().regex(/^\d+$/, 'expected a whole number');

const customer = z
  .object({
    customerid: id,
    firstname: z.string(),
    lastname: z.string(),
    city: z.string(),
    country: z.string().trim().optional(),
    email: z.string().trim(),
  })
  .transform((row) => ({
    user: { userId: row.customerid, email: row.email, name: `${row.firstname} ${row.lastname}`, city: row.city },
    country: row.country,
  }));

/** A time without an offset is taken as UTC. Other spellings, such as 01/02/2024, could mean two things. */
const time = z
  .string()
  .trim()
  .transform((text) => text.replace(' ', 'T').replace(/T[\d:.]+$/, '$&Z'))
  .pipe(z.union([z.iso.datetime({ offset: true }), z.iso.date()], 'expected a time such as 2024-01-31 09:30:00'))
  .transform((text) => new Date(text));

const amount = z
  .string()
  .trim()
  .regex(/^-?\d+(\.\d\d?|(\.\d+)?e[+-]?\d+)?$/i, 'expected an amount such as 1234.50')
  .transform(Number);

const invoice = z.object({ invoiceid: id, customerid: id, invoicedate: time, total: amount }).transform((row) => ({
  orderId: row.invoiceid,
  customerId: row.customerid,
  total: row.total,
  placedAt: row.invoicedate,
}));

/** Reads and checks the Customer and Invoice tables of the Chinook sample database. */
export async function readChinook(customers: string, invoices?: string): Promise<ShopData> {
  const people = await readCsv(customers, customer);
  return {
    users: people.map(({ user }) => user),
    addresses: people.flatMap(({ user: { userId }, country }) => (country ? { userId, country } : [])),
    orders: invoices ? await readCsv(invoices, invoice) : [],
    products: [],
  };
}

async function readCsv<Schema extends z.ZodType>(file: string, schema: Schema): Promise<z.output<Schema>[]> {
  const { data, errors } = Papa.parse(await readText(file), {
    header: true,
    skipEmptyLines: 'greedy',
    transformHeader: (name) => name.trim().toLowerCase(),
    transform: (value) => value.trimStart(),
  });
  const place = (at = 0): string => `${file}, record ${at + 1}`;
  if (errors[0]) throw new Error(`${place(errors[0].row)}: ${errors[0].message}`);
  return data.map((record, at) => checked(schema, place(at), () => record));
}
