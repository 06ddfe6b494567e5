export type { Activity } from './activity.js';
export type { App } from './app/app.js';
export type { AppOptions } from './app/app-options.js';
export { createApp } from './app/create-app.js';
export { defineApp, type AppDefinition } from './app/define-app.js';
export {
  defineAggregate,
  reject,
  type Aggregate,
  type AggregateBuilder,
  type DecideContext,
} from './commands/define-aggregate.js';
export type { Dispatched, DispatchOptions } from './commands/dispatch-options.js';
export type { LoadOptions } from './commands/loader.js';
export type { Duplicate } from './commands/unique-rules.js';
export type { Frozen } from './values/plain-data.js';
export { IndexTableError, type ErrorCode } from './errors.js';
export type { Amended, EraseOptions } from './erasure/eraser.js';
export type { Changes } from './log/amendments/amendment.js';
export { defineEvents, type DecidedEvent, type EventOf, type RecordedEvent } from './events/define-events.js';
export { versioned, type Versioned } from './events/versioned.js';
export type { ReadAllOptions, ReadByNameOptions, ReadOptions } from './history/event-reader.js';
export type { HistoryOptions, HistoryPageOptions, HistoryStep } from './history/row-history.js';
export { limits } from './limits.js';
export type { Position } from './log/position.js';
export type { Advice, AdviceFlag, AdviseOptions, IndexAdvice, KeyDistribution } from './advise/advice.js';
export type { Difference, VerifyReport } from './verify/findings.js';
export type { LogReport } from './verify/log-report.js';
export type { ParkedEvent, ParkedListOptions } from './consumers/parking.js';
export type { ProjectionStatus, ReactionStatus, Status, UnusedGeneration } from './status/status.js';
export type { Export, LeftOut } from './transfer/exporter.js';
export type { Imported } from './transfer/importer.js';
export type { PortableEvent } from './transfer/portable-event.js';
export { defineProjection, type Projection } from './projections/define-projection.js';
export type {
  Found,
  IndexQueries,
  Page,
  QueryOptions,
  UniqueIndexQueries,
  WaitOptions,
} from './queries/query-types.js';
export type { TableQueries } from './queries/table-types.js';
export type { Total, TotalsQueries } from './queries/totals-types.js';
export type { Where } from './projections/paths/path-types.js';
export { defineReaction, type Reaction } from './reactions/define-reaction.js';
export type { PendingTimer, TimerPaging } from './reactions/pending-timers.js';
export type { ReactionContext, ScheduleOptions, SendOptions } from './reactions/reaction-types.js';
export type { BuildProgress } from './cluster/member.js';
