export { logActivity, type Logger } from './log-activity.js';
export type { Problem, ProblemCode } from './problem.js';
export { routes, type RoutesOptions } from './fastify/routes.js';
export { serve, type Server, type ServeOptions } from './fastify/serve.js';
