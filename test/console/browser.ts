import { chromium, type Browser, type BrowserContextOptions, type Locator } from 'playwright-core';
import { afterAll, expect, onTestFinished, test as anyTest } from 'vitest';
import { installed } from '../http/installed.js';
import { eventually } from '../support/outcomes.js';

export const MARKUP = '<img src=x onerror=alert(1)>';
export const PHONE = { viewport: { width: 360, height: 640 } };

const executablePath = installed('CHROMIUM', 'chromium', 'chromium-browser', 'google-chrome');
let launched: Promise<Browser> | undefined;
afterAll(async () => (await launched)?.close());

export const test = anyTest.skipIf(!executablePath);

export async function blankPage(options: BrowserContextOptions = {}) {
  const browser = await (launched ??= chromium.launch({ executablePath }));
  const page = await browser.newPage({ viewport: { width: 1200, height: 800 }, ...options });
  page.setDefaultTimeout(30_000);
  onTestFinished(() => page.close());
  return page;
}

/** The test fails if the page throws, breaks its content policy, alerts, or asks another server for anything. */
export async function visit(url: string, options?: BrowserContextOptions) {
  const page = await blankPage(options);
  const wrongs: string[] = [];
  const dialogs = { beforeYes: async (): Promise<unknown> => undefined };
  page.on('pageerror', (error) => wrongs.push(error.message));
  page.on('console', (line) => /Content Security|Trusted/.test(line.text()) && wrongs.push(line.text()));
  page.on('request', (request) => {
    // The icon of a date control is in the browser itself.
    if (!request.url().startsWith(new URL(url).origin) && !request.url().startsWith('data:'))
      wrongs.push(request.url());
  });
  page.on('dialog', async (dialog) => {
    if (dialog.type() !== 'confirm') wrongs.push(dialog.message());
    await dialogs.beforeYes();
    await dialog.accept();
  });
  onTestFinished(() => expect(wrongs).toEqual([]));
  await page.goto(url);
  const field = (name: string) => page.getByLabel(name, { exact: true });
  return {
    ...{ page, dialogs, field, main: page.getByRole('main'), header: page.getByRole('banner') },
    region: (name: string) => page.getByRole('region', { name, exact: true }),
    button: (name: string | RegExp) => page.getByRole('button', { name, exact: true }),
    link: (name: string | RegExp) => page.getByRole('link', { name, exact: true }),
    async fill(texts: Record<string, string>) {
      for (const [name, text] of Object.entries(texts)) await field(name).fill(text);
    },
  };
}

export const shows = (part: Locator, text: string | RegExp) =>
  eventually(async () => expect(await part.innerText()).toMatch(text));

export const showsNo = (part: Locator, text: string | RegExp) =>
  eventually(async () => expect(await part.innerText()).not.toMatch(text));
