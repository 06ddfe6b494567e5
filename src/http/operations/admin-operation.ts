import type { z } from 'zod';
import { hasCode } from '../../errors.js';
import { checkOptions, optionsOf } from '../../schemas/check-options.js';
import type { JsonSchema } from '../../schemas/json-schema.js';
import type { Call, Operation, Subject } from '../operation.js';
import { Disclosed } from '../problem.js';
import { plainSchemaOf } from '../schemas.js';

const NO_BODY = optionsOf({});

type Run<Body extends z.ZodObject> = (options: z.infer<Body>, call: Call) => Promise<unknown>;

/** The projection or reaction that a route is about. */
export interface Target {
  readonly kind: 'projection' | 'reaction';
  readonly name: string;
}

export function adminOperation<Body extends z.ZodObject>(
  about: Pick<Operation, 'id' | 'path' | 'summary' | 'answer'>,
  run: Run<Body>,
  body?: Body,
): Operation {
  const handle: Operation['handle'] = (call) => {
    const { body: options = {} } = call;
    checkOptions('The body', options, body ?? NO_BODY, 'invalid-input');
    return run(options as z.infer<Body>, call).catch((error: Error) => {
      throw hasCode(error, 'handler-failed', 'invalid-event') ? new Disclosed(error) : error;
    });
  };
  const subjectOf = (call: Call): Subject => ({ input: call.body });
  return { ...about, method: 'POST', access: 'admin', body: body && plainSchemaOf(body), subjectOf, handle };
}

export function control<Body extends z.ZodObject>(
  target: Target,
  [verb, summary]: [string, string],
  answer: JsonSchema,
  run: Run<Body>,
  body?: Body,
): Operation {
  return adminOperation({ ...routeOf(target, verb, summary), answer }, run, body);
}

export function routeOf(
  { kind, name }: Target,
  verb: string,
  summary: string,
): Pick<Operation, 'id' | 'path' | 'summary'> {
  return { id: `${name}.${verb.replace('/', '.')}`, path: `/${kind}s/${name}/${verb}`, summary: `${name}: ${summary}` };
}
