import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { build } from 'esbuild';

const LICENCES = {
  preact: 'LICENSE',
  uplot: 'LICENSE',
  '@tanstack/preact-query': 'LICENSE',
  '@tanstack/query-core': 'LICENSE',
  'lossless-json': 'LICENSE.md',
};
const licences = Object.entries(LICENCES).map(
  ([name, file]) => `${name}\n\n${readFileSync(`node_modules/${name}/${file}`, 'utf8')}`,
);

const { outputFiles } = await build({
  entryPoints: ['console/main.tsx', 'console/index.html', 'console/icon.svg'],
  outdir: 'dist/console',
  loader: { '.html': 'copy', '.svg': 'copy' },
  write: false,
  bundle: true,
  minify: true,
  format: 'esm',
  target: 'es2022',
  footer: { js: `/*! Bundled libraries:\n\n${licences.join('\n')}*/` },
});

const texts = Object.fromEntries(outputFiles.map(({ path, text }) => [basename(path), text]));
mkdirSync('dist/console', { recursive: true });
writeFileSync('dist/console/texts.js', `export default ${JSON.stringify(texts)};\n`);
