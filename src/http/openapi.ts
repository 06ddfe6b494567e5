import type { Operation, Parameters } from './operation.js';
import { STATUS_OF } from './problem.js';
import { anyObject, choice, integer, list, object, text, type Schemas } from './schemas.js';

const fields = { title: text, status: integer, code: choice(...Object.keys(STATUS_OF)), detail: text };

/** The operation that describes the others. */
export function openApiOperation(operations: readonly Operation[], schemas: Schemas): Operation {
  const issues = list(object({ path: list(text), message: text }));
  const problem = schemas.add('Problem', object({ ...fields, details: anyObject, issues }, Object.keys(fields)));
  const document = {
    openapi: '3.1.0',
    info: { title: 'indextable', version: '1' },
    // Relative to the document, so that it holds under any prefix and behind any proxy.
    servers: [{ url: '.' }],
    security: [{}, { token: [] }],
    paths: Object.fromEntries(operations.map((each) => [each.path, { [each.method.toLowerCase()]: describe(each) }])),
    components: {
      schemas: schemas.named,
      responses: { Problem: { description: 'An error', content: { 'application/problem+json': { schema: problem } } } },
      securitySchemes: { token: { type: 'http', scheme: 'bearer' } },
    },
  };
  return {
    id: 'openApi',
    method: 'GET',
    path: '/openapi.json',
    summary: 'This document',
    answer: anyObject,
    handle: () => document,
  };
}

function describe({ id, path, summary, query, required, headers, body, answer, mediaType }: Operation): object {
  return {
    operationId: id,
    summary,
    parameters: [
      ...(path.endsWith('{id}') ? [{ name: 'id', in: 'path', required: true, schema: text }] : []),
      ...parametersIn('query', query, required),
      ...parametersIn('header', headers),
    ],
    requestBody: body && { required: true, content: { 'application/json': { schema: body } } },
    responses: {
      200: { description: 'Success', content: { [mediaType ?? 'application/json']: { schema: answer } } },
      default: { $ref: '#/components/responses/Problem' },
    },
  };
}

function parametersIn(
  place: 'query' | 'header',
  parameters: Parameters = {},
  required: readonly string[] = [],
): object[] {
  return Object.entries(parameters).map(([name, { description, ...schema }]) => {
    return { name, in: place, description, schema, ...(required.includes(name) && { required: true }) };
  });
}
