import { z } from 'zod';

export const logReportSchema = z.object({
  ok: z.boolean().describe('No fault was found. After a repair, verify again'),
  events: z.int(),
  found: z.int(),
  repaired: z.int().describe('Only the stream table can be repaired. A fault in the pages needs a backup'),
  faults: z.array(z.string()).readonly().describe('The first hundred'),
});

export type LogReport = z.infer<typeof logReportSchema>;

export function hasFaultsLeft(report: LogReport | null): boolean {
  return report !== null && report.found > report.repaired;
}
