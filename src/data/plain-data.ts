export type Scalar = null | boolean | number | string | Date;

/** What every store keeps exactly: JSON with finite numbers, plus valid dates. */
export type Data = Scalar | readonly Data[] | Fields;

export type Fields = { readonly [field: string]: Data };
