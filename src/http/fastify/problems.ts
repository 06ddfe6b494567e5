import type { FastifyReply, FastifyRequest } from 'fastify';
import type { Logger } from '../log-activity.js';
import { headersOfProblem, reportProblem, type Problem } from '../problem.js';

export function reporterFor(
  { method, routeOptions, log }: FastifyRequest,
  logger?: Logger,
): (error: unknown) => Problem {
  return (error) => reportProblem(error, { method, route: routeOptions.url }, logger ?? log);
}

/** An error handler for Fastify. */
export function problemSender(logger?: Logger): (error: unknown, request: FastifyRequest, reply: FastifyReply) => void {
  return (error, request, reply) => {
    const problem = reporterFor(request, logger)(error);
    reply.code(problem.status).headers(headersOfProblem(problem, error)).send(JSON.stringify(problem));
  };
}
