import type { Scalar } from '../../values/plain-data.js';
import type { FieldName, FieldValue, PathTo, Without } from '../paths/path-types.js';

/** A projection, as far as a join's types need it. */
interface Source<Own = unknown> {
  readonly '~types'?: { readonly own: Own };
  readonly fingerprint: string;
}

export interface JoinOptions<Row = Record<string, string>> {
  /** The other projection. It need not be in the app, and may not park. */
  readonly from: Source;
  /** The path to its id, or to a list of ids. */
  readonly by: PathTo<Row, string | number>;
  /** Fields of its own row. */
  readonly copy: readonly string[];
}

type OwnRowOf<Join> = Join extends { readonly from: Source<infer Own> } ? Own : never;

export type KnownCopiesOnly<Joins> = {
  readonly [Name in keyof Joins]: Without<Joins[Name], keyof JoinOptions> &
    (unknown extends OwnRowOf<Joins[Name]> ? unknown : { readonly copy: readonly FieldName<OwnRowOf<Joins[Name]>>[] });
};

export type PickEach<Row, Field> = Row extends unknown
  ? { [Name in keyof Row as Name extends Field ? Name : never]: Row[Name] }
  : never;

/** A join on its way down a row: `By` is what is left of its path. */
interface Placing<Name = PropertyKey, By = unknown, Copy = unknown> {
  readonly name: Name;
  readonly by: By;
  readonly copy: Copy;
}

type PlacingsOf<Joins> = {
  [Name in keyof Joins]: Joins[Name] extends { readonly by: infer By; readonly copy: readonly (infer Field)[] }
    ? Placing<Name, By, PickEach<OwnRowOf<Joins[Name]>, Field>>
    : never;
}[keyof Joins];

type Under<Each, Field> =
  Each extends Placing<infer Name, `${Field & string}.${infer Rest}`, infer Copy> ? Placing<Name, Rest, Copy> : never;

type Here<Each, Row> = Each extends Placing
  ? Each['by'] extends `${string}.${string}`
    ? Extract<Each, { readonly by: keyof Row }>
    : Each
  : never;

type Beside<Id, Copy> = Id extends readonly unknown[]
  ? (Copy | null)[]
  : Id extends null | undefined
    ? null
    : Copy | null;

type Flat<Parts> = { [Field in keyof Parts]: Parts[Field] } & {};

type Placed<Row, Each> = [Each] extends [never]
  ? Row
  : Row extends Scalar | undefined
    ? Row
    : Row extends readonly (infer Element)[]
      ? Placed<Element, Each>[]
      : Flat<
          { [Field in keyof Row]: Placed<Row[Field], Under<Each, Field>> } & {
            [One in Here<Each, Row> as One['name']]: Beside<FieldValue<Row, One['by']>, One['copy']>;
          }
        >;

/** A row with what its joins put in it. */
export type Joined<Row, Joins> = Placed<Row, PlacingsOf<Joins>>;
