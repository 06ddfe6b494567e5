import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { checkout } from '../package/packages.js';
import { FENCED, pages } from './pages.js';

const proseOf = (page: string) => (pages.get(page) ?? '').replace(FENCED, '');

/** As GitHub makes them of the headings. */
function anchorsOf(page: string): string[] {
  return [...proseOf(page).matchAll(/^#+ (.*)$/gm)].map(([, heading]) =>
    heading!
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

function leadsSomewhere(page: string, link: string): boolean {
  const [path, anchor] = link.split('#');
  const target = path ? join(dirname(page), path) : page;
  return anchor ? anchorsOf(target).includes(anchor) : existsSync(join(checkout, target));
}

test('each link in the manual leads to a file and a heading that exist', () => {
  const links = [...pages.keys()].flatMap((page) =>
    [...proseOf(page).matchAll(/\]\((?!https?:)([^)]+)\)/g)].map(([, link]) => ({ page, link: link! })),
  );
  expect(links).not.toEqual([]);
  expect(links.filter(({ page, link }) => !leadsSomewhere(page, link))).toEqual([]);
});
