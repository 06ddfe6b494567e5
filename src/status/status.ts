import { z } from 'zod';
import { buildProgressSchema } from '../cluster/member.js';
import { ERROR_CODES } from '../errors.js';

export const STATES = [
  'not-built',
  'building',
  'catching-up',
  'live',
  'paused',
  'stalled',
  'halted',
  'unknown',
] as const;

const texts = z.array(z.string()).readonly();
const tablesByName = z.record(z.string(), z.string());

const lagSchema = z.object({
  events: z.int().nullable().describe('Where the log can count them'),
  seconds: z.number().nullable().describe('The age of the oldest event that is waiting'),
});

const failureSchema = z.object({
  code: z.enum(ERROR_CODES),
  message: z.string(),
  ...z.object({ stream: z.string(), position: z.string(), revision: z.int() }).partial().shape,
});

export const REACTION_STATES = ['not-started', 'catching-up', 'live', 'paused', 'stalled', 'unknown'] as const;

export const reactionStatusSchema = z.object({
  name: z.string(),
  state: z.enum(REACTION_STATES),
  position: z.string().nullable().describe('Each event up to here is handled, or counts as queued or parked'),
  lag: lagSchema.describe('Of the events after that position'),
  owner: z.string().nullable().describe('The process that runs it'),
  queued: z.int().nullable().describe('Events and due timers that are running, or wait for their turn or another try'),
  parked: z.int().nullable().describe('Null while the log is out of reach'),
  nextTimerAt: z.string().nullable().describe('When its next timer is due, as ISO text'),
});

export const projectionStatusSchema = z.object({
  name: z.string(),
  state: z.enum(STATES),
  generation: z.int().nullable().describe('The generation that answers queries'),
  position: z.string().nullable().describe('Every partition has come at least this far'),
  eventsPassed: z.int().nullable().describe('How many events lie before that position, where the log can count them'),
  lag: lagSchema,
  partitions: z.array(z.object({ position: z.string(), owner: z.string().nullable() })).readonly(),
  parked: z.int().nullable().describe('Null while the store is out of reach'),
  failure: failureSchema.nullable().describe('Why it has halted'),
  rebuild: buildProgressSchema.nullable(),
  rebuildFailure: failureSchema.nullable().describe('Why its last rebuild failed, where that did not halt it'),
  tables: z.object({ rows: z.string(), indexes: tablesByName, totals: tablesByName }).nullable(),
});

const unusedGenerationSchema = z.object({
  projection: z.string(),
  generation: z.int(),
  lastUsed: z.string().describe('To the hour, as ISO text'),
  tables: texts,
});

export const statusSchema = z.object({
  ok: z.boolean().describe('There are no problems'),
  ready: z.boolean().describe('Every projection is built, and no problem keeps the app from serving'),
  problems: texts,
  store: z.string(),
  log: z.string(),
  head: z.string().nullable().describe("The log's last event. Null while the log is out of reach"),
  workers: texts.describe('The processes that run workers'),
  projections: z.array(projectionStatusSchema).readonly(),
  reactions: z.array(reactionStatusSchema).readonly(),
  erasures: z
    .array(z.object({ kind: z.enum(['erase', 'redact']), streams: z.int(), since: z.string() }))
    .nullable()
    .describe('The erasures and redactions that are unfinished. Null while the log is out of reach'),
  unusedReactions: texts.describe('Reactions that neither this config nor a running process has, which drop removes'),
  unused: z.array(unusedGenerationSchema).readonly().describe('Tables that nothing uses, which drop removes'),
});

export type ProjectionStatus = z.infer<typeof projectionStatusSchema>;
export type ReactionStatus = z.infer<typeof reactionStatusSchema>;
export type UnusedGeneration = z.infer<typeof unusedGenerationSchema>;
export type Status = z.infer<typeof statusSchema>;
