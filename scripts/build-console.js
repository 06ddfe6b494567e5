import { readFileSync } from 'node:fs';
import { build } from 'esbuild';

const licences = ['preact', 'uplot'].map(
  (name) => `${name}\n\n${readFileSync(`node_modules/${name}/LICENSE`, 'utf8')}`,
);

await build({
  entryPoints: ['console/main.tsx', 'console/index.html', 'console/icon.svg'],
  outdir: 'dist/console',
  loader: { '.html': 'copy', '.svg': 'copy' },
  bundle: true,
  minify: true,
  format: 'esm',
  target: 'es2022',
  footer: { js: `/*! Bundled libraries:\n\n${licences.join('\n')}*/` },
});
