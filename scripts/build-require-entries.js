import { cpSync, readdirSync, rmSync, writeFileSync } from 'node:fs';

// Node can `require` the ES modules themselves, so there is one copy of the code. TypeScript's older module settings do
// not know that, and need the same declarations in a folder that is marked as CommonJS.

rmSync('dist/require', { recursive: true, force: true });
for (const file of readdirSync('dist', { recursive: true })) {
  if (file.endsWith('.d.ts')) cpSync(`dist/${file}`, `dist/require/${file}`);
}
writeFileSync('dist/require/package.json', '{ "type": "commonjs" }\n');
writeFileSync('dist/require/index.js', "module.exports = require('../index.js');\n");
for (const entry of ['http', 'testing']) {
  writeFileSync(`dist/require/${entry}/index.js`, `module.exports = require('../../${entry}/index.js');\n`);
}
