/** The console's built files, by name. scripts/build-console.js writes the module. */
declare const texts: Readonly<Record<string, string>>;
export default texts;
