export { logActivity, type Logger } from './log-activity.js';
export type { Problem, ProblemCode } from './problem.js';
export { routes, type RoutesOptions } from './routes.js';
export { serve, type Server, type ServeOptions } from './serve.js';
