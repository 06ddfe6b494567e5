import type { Scalar } from '../../values/plain-data.js';

/** Every field of a row, also where the row's type is a union. */
export type FieldName<Row> = Row extends unknown ? keyof Row & string : never;

export type FieldValue<Row, Field> = Row extends unknown ? (Field extends keyof Row ? Row[Field] : undefined) : never;

/** What a field gives to a key: itself, or each of its elements. */
export type KeyPart<Value> = Value extends readonly (infer Element)[] ? NonNullable<Element> : NonNullable<Value>;

/** Without a last step, a row that holds rows like itself would have endless paths. */
type MostSteps = 5;

/** The paths that end in a `Leaf`, or in a list of them. Each `infer` keeps the compiler from unrolling it for an unknown row. */
export type PathTo<Row, Leaf, Steps extends unknown[] = []> = [Row] extends [infer Known]
  ? {
      [Field in FieldName<Known>]: PathsFrom<Field, FieldValue<Known, Field>, Leaf, [...Steps, Field]>;
    } extends infer ByField
    ? Extract<ByField[keyof ByField], string>
    : never
  : never;

type PathsFrom<Field extends string, Value, Leaf, Steps extends unknown[]> = unknown extends Value
  ? Field | `${Field}.${string}`
  : [KeyPart<Value>] extends [Leaf]
    ? Field
    : Steps['length'] extends MostSteps
      ? never
      : PathTo<Exclude<KeyPart<Value>, Scalar | readonly unknown[]>, Leaf, Steps> extends infer Rest extends string
        ? `${Field}.${Rest}`
        : never;

/** The paths that can be part of a key. */
export type KeyPath<Row> = PathTo<Row, Scalar>;

/** The type of each value that a path gives. */
export type PartAt<Row, Path> = unknown extends Row
  ? Scalar
  : Path extends FieldName<Row>
    ? unknown extends FieldValue<Row, Path>
      ? Scalar
      : KeyPart<FieldValue<Row, Path>>
    : Path extends `${infer Field}.${infer Rest}`
      ? PartAt<unknown extends FieldValue<Row, Field> ? unknown : KeyPart<FieldValue<Row, Field>>, Rest>
      : never;

export interface Operators<Part> {
  readonly in?: readonly (Part | null)[];
  /** For an array: it has each of these. */
  readonly all?: readonly Part[];
  readonly not?: Part | null;
  /** Inclusive. */
  readonly from?: Part;
  /** Exclusive. */
  readonly to?: Part;
}

/** Conditions by path, all of which must hold. */
export type Where<Row = unknown> = unknown extends Row
  ? Readonly<Record<string, Scalar | Operators<Scalar>>>
  : { readonly [Path in KeyPath<Row>]?: PartAt<Row, Path> | null | Operators<PartAt<Row, Path>> };

/** No value fits it, and the compiler's message gives the name. */
export interface Unknown<Name> {
  readonly '~unknown': Name;
}

export type Without<Given, Known> = { readonly [Name in Exclude<keyof Given, Known>]: Unknown<Name> };

type KnownConditionsOnly<Row, Given> = Without<Given, KeyPath<Row>> & {
  readonly [Path in keyof Given]: Given[Path] extends Scalar ? unknown : Without<Given[Path], keyof Operators<never>>;
};

/** An inferred type may have more than its constraint names, so a misspelt option needs refusing by hand. */
export type KnownOptionsOnly<Row, Tables, Known> = {
  readonly [Name in keyof Tables]: Without<Tables[Name], Known> &
    (Tables[Name] extends { readonly where: infer Given }
      ? { readonly where: KnownConditionsOnly<Row, Given> }
      : unknown);
};
