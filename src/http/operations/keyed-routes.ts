import { switchMap, type Observable } from 'rxjs';
import { IndexTableError } from '../../errors.js';
import type { Projection } from '../../projections/define-projection.js';
import type { IndexDefinition } from '../../projections/indexes/index-definition.js';
import type { TotalsDefinition } from '../../projections/totals/totals-definition.js';
import type { QueryOptions, WaitOptions } from '../../queries/query-types.js';
import type { TableQueries } from '../../queries/table-types.js';
import { parseTextWait } from '../../queries/text-query.js';
import { TextQueryParser, type ParsedQuery } from '../../queries/text-query-parser.js';
import type { JsonSchema } from '../../schemas/json-schema.js';
import type { Scalar } from '../../values/plain-data.js';
import { EVENT_STREAM } from '../event-stream.js';
import type { Call, Context, Operation, Parameters } from '../operation.js';
import { list, object, orNull, text } from '../schemas.js';
import { boundedWait, keyParameters } from './lookup-parameters.js';

type Run<Answer> = (key: Scalar[], options: QueryOptions) => Answer;

/** Makes the routes of one index or table of totals, which take a key as text. */
export class KeyedRoutes {
  readonly parameters: ReturnType<typeof keyParameters>;
  private readonly parser: TextQueryParser;
  private readonly table: TableQueries;

  constructor(
    context: Context,
    private readonly projection: Projection,
    private readonly area: 'indexes' | 'totals',
    private readonly definition: IndexDefinition | TotalsDefinition,
  ) {
    this.parser = new TextQueryParser(projection, definition);
    this.parameters = keyParameters(this.parser.parts);
    this.table = context.app.query(projection);
  }

  lookup(about: [verb: string, summary: string], query: Parameters, answer: JsonSchema, run: Run<unknown>): Operation {
    const { parser, table } = this;
    const handle: Operation['handle'] = (call) => {
      const parsed = parser.parse(call.query);
      if (parsed.untyped.length === 0) return run(parsed.key, boundedWait(parsed.options, call));
      const wait = waitOf(parsed, call);
      return parser.complete(parsed, table, wait).then(({ key, options }) => run(key, { ...options, ...wait }));
    };
    return { ...this.namesOf(about), query, answer, handle };
  }

  watch(query: Parameters, answer: JsonSchema, run: Run<Observable<unknown>>): Operation {
    const { parser, table } = this;
    const handle: Operation['handle'] = (call) => {
      const parsed = parser.parse(call.query);
      const wait = waitOf(parsed, call);
      const typed = parser.follow(parsed, table, wait);
      return typed.pipe(switchMap(({ key, options }) => run(key, { ...options, ...wait })));
    };
    const names = this.namesOf(['watch', 'a page, and again whenever it changes']);
    return { ...names, query, answer, mediaType: EVENT_STREAM, handle };
  }

  private namesOf([verb, summary]: [string, string]): Pick<
    Operation,
    'id' | 'method' | 'path' | 'summary' | 'kind' | 'subjectOf'
  > {
    const [{ area, projection }, { name }] = [this, this.definition.layout];
    return {
      // An index and totals may have the same name.
      id: [projection.name, ...(area === 'totals' ? [area] : []), name, verb].join('.'),
      method: 'GET',
      path: `/projections/${projection.name}/${area}/${name}${verb === 'list' ? '' : `/${verb}`}`,
      summary: `${projection.name}, ${name}: ${summary}`,
      kind: 'query',
      subjectOf: ({ query }) => {
        const { key } = this.parser.parse(query);
        return { key: this.definition.layout.key.length === 1 ? key[0] : key };
      },
    };
  }
}

export function pageOf(item: JsonSchema, more: Record<string, JsonSchema> = {}): JsonSchema {
  return object({ items: list(item), cursor: orNull(text), ...more });
}

export function absent(message: string): never {
  throw new IndexTableError('not-found', message);
}

function waitOf(query: ParsedQuery, call: Call): WaitOptions {
  return boundedWait(parseTextWait(query.text), call);
}
