import type { JSX } from 'preact';
import type { Found } from '../../../src/queries/query-types.js';
import type { Fields } from '../../../src/values/plain-data.js';
import { keyText } from '../../format.js';
import { Form } from '../../parts/form.js';
import { Json } from '../../parts/json.js';
import { Empty, Loaded } from '../../parts/notices.js';
import { go, linkTo } from '../../place.js';
import { useLive } from '../../server/cache.js';
import type { TableProps } from './table-props.js';

export function Row({ projection: { name }, admin, id }: TableProps & { id: string }): JSX.Element {
  const found = useLive<Found<Fields>>({ path: `projections/${name}/rows`, query: { id } });
  return (
    <>
      {found.error?.code === 'not-found' ? (
        <Empty>There is no row {keyText(id)}.</Empty>
      ) : (
        <Loaded from={found}>{(answer) => <Json of={answer} />}</Loaded>
      )}
      {admin && <a href={linkTo('events', { projection: name, id })}>Its history</a>}
    </>
  );
}

export function RowById(props: TableProps): JSX.Element {
  const id = props.place.get('id');
  return (
    <section class="card stack" aria-label="Row">
      <Form class="search slim" onSubmit={(read) => go(props.place.with({ id: read('id') }))}>
        <input key={id} name="id" type="search" required aria-label="Id" placeholder="Id…" defaultValue={id} />
        <button>Find</button>
      </Form>
      {id !== undefined && <Row {...props} id={id} />}
    </section>
  );
}
