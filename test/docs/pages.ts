import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { checkout } from '../package/packages.js';

const markdownIn = (folder: string, recursive: boolean) =>
  readdirSync(join(checkout, folder), { recursive, encoding: 'utf8' })
    .filter((name) => name.endsWith('.md'))
    .map((name) => join(folder, name));

/** Every page of the manual, by its path in the repository. */
export const pages = new Map(
  [...markdownIn('.', false), ...markdownIn('docs', true), ...markdownIn('examples', true)].map((page) => [
    page,
    readFileSync(join(checkout, page), 'utf8'),
  ]),
);

/** A fenced block, also one that is indented in a list. */
export const FENCED = /^ *(?<fence>`{3,}|~{3,}) *(?<info>[^\n]*)\n(?<code>.*?)^ *\k<fence> *$/gms;
