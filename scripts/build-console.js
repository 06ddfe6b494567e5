import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { build } from 'esbuild';

const licences = ['preact', 'uplot'].map(
  (name) => `${name}\n\n${readFileSync(`node_modules/${name}/LICENSE`, 'utf8')}`,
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
