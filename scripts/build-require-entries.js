import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';

// Node can `require` the ES modules themselves, so there it has one copy of the code. Jest cannot, and gets a CommonJS
// bundle. TypeScript's older module settings need the same declarations in a folder that is marked as CommonJS.

const ENTRIES = ['index.js', 'fetch/index.js', 'http/index.js', 'testing/index.js'];
/** The dependencies that come only as ES modules. The bundle holds them, and requires the others. */
const BUNDLED = [
  '@exodus/bytes',
  'js-tokens',
  'leven',
  'p-limit',
  'p-map',
  'p-retry',
  'p-timeout',
  'unicode-case-folding',
  'uuid',
];

rmSync('dist/require', { recursive: true, force: true });
for (const file of readdirSync('dist', { recursive: true })) {
  if (file.endsWith('.d.ts')) cpSync(`dist/${file}`, `dist/require/${file}`);
}
writeFileSync('dist/require/package.json', '{ "type": "commonjs" }\n');

const { dependencies, peerDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
// One bundle for all entries, so that they share their classes. Each is run only when it is required.
const loaders = ENTRIES.map((entry) => `exports['${entry}'] = () => require('./${entry}');`);
const { metafile } = await build({
  stdin: { contents: loaders.join('\n'), resolveDir: 'dist' },
  outfile: 'dist/require/bundle.js',
  bundle: true,
  metafile: true,
  platform: 'node',
  target: 'node20',
  supported: { 'dynamic-import': false },
  external: Object.keys({ ...dependencies, ...peerDependencies }).filter((name) => !BUNDLED.includes(name)),
});
for (const entry of ENTRIES) {
  const bundle = entry.includes('/') ? '../bundle.js' : './bundle.js';
  writeFileSync(`dist/require/${entry}`, `module.exports = require('${bundle}')['${entry}']();\n`);
}

const folders = Object.keys(metafile.inputs).flatMap(
  (path) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? [],
);
const licences = [...new Set(folders)].map((folder) => {
  const file = readdirSync(folder).find((name) => /^licen[sc]e/i.test(name));
  return `${folder.split('node_modules/').at(-1)}\n\n${readFileSync(`${folder}/${file}`, 'utf8')}`;
});
writeFileSync('dist/require/LICENSES.txt', licences.join('\n\n'));
