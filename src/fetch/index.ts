export type { Caller } from '../http/operation.js';
export type { Problem, ProblemCode } from '../http/problem.js';
export type { Asked, Authorize } from './authorize.js';
export { createHandler, type HandlerOptions } from './create-handler.js';
