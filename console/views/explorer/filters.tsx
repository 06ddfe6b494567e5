import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Condition } from '../../../src/projections/paths/conditions.js';
import { isRecord } from '../../../src/values/plain-data.js';
import { describeCondition } from '../../describe.js';
import { Form } from '../../parts/form.js';
import { PathList } from '../../parts/path-list.js';
import { go } from '../../place.js';
import type { TableProps } from './table-props.js';

type Where = Readonly<Record<string, unknown>>;

/** Each gives a path's condition from what was typed, which the server gives its type. Two bounds make one range. */
const TESTS: Record<string, (text: string, before: Where) => unknown> = {
  is: (text) => text,
  'is not': (text) => ({ not: text }),
  'is one of': (text) => ({ in: text.split(',').map((each) => each.trim()) }),
  'is at least': (text, { to }) => ({ from: text, to }),
  'is below': (text, { from }) => ({ from, to: text }),
  'is missing': () => null,
  'is there': () => ({ not: null }),
};
const WITHOUT_VALUE = ['is missing', 'is there'];

/** The query's `where`, as it stands in the URL. */
export function Filters({
  projection,
  place,
  linkOf,
}: TableProps & { linkOf: (where?: string) => string }): JSX.Element {
  const [test, setTest] = useState('is');
  const where = whereIn(place.get('where'));
  const linkWith = (changed: Where): string =>
    linkOf(Object.keys(changed).length > 0 ? JSON.stringify(changed) : undefined);
  const add = (path: string, text: string): void => {
    const before = where[path];
    go(linkWith({ ...where, [path]: TESTS[test]?.(text, isRecord(before) ? before : {}) }));
  };
  return (
    <div class="heading">
      <details>
        <summary>Add a filter</summary>
        <Form class="toolbar" onSubmit={(read) => add(read('path').trim(), read('value'))}>
          <label class="field">
            Field
            <input name="path" list="paths" required spellcheck={false} />
          </label>
          <PathList of={projection} />
          <label class="field">
            Test
            <select value={test} onChange={({ currentTarget }) => setTest(currentTarget.value)}>
              {Object.keys(TESTS).map((name) => (
                <option>{name}</option>
              ))}
            </select>
          </label>
          <label class="field">
            {test === 'is one of' ? 'Values, with commas' : 'Value'}
            <input name="value" disabled={WITHOUT_VALUE.includes(test)} />
          </label>
          <button>Filter</button>
        </Form>
      </details>
      {Object.entries(where).map(([field, operands]) => {
        const { [field]: _, ...others } = where;
        const text = describeCondition({
          field,
          ...(isRecord(operands) ? operands : { value: operands }),
        } as Condition);
        return (
          <a class="badge busy" href={linkWith(others)} aria-label={`Remove the filter ${text}`}>
            {text} ×
          </a>
        );
      })}
    </div>
  );
}

/** A link may have been mangled. The server then says what is wrong with it. */
function whereIn(text = '{}'): Where {
  try {
    const where: unknown = JSON.parse(text);
    return isRecord(where) ? where : {};
  } catch {
    return {};
  }
}
