// Not a path in tsconfig.json: tsx would follow that at run time, and load this file in place of the module.
declare module '#console' {
  /** The console's built files, by name. scripts/build-console.js writes the module. */
  const texts: Readonly<Record<string, string>>;
  export default texts;
}
