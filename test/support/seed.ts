/** Property tests are the same each time, unless `SEED` says otherwise, as it does in `npm run test:long`. */
export const seed = Number(process.env.SEED ?? 1);
