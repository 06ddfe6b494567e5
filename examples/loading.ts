import { createApp, type App, type AppDefinition } from 'indextable';
import pMap from 'p-map';
import { z } from 'zod';

/** Commands that are under way together share a commit. */
const COMMANDS_AT_ONCE = 500;

export async function sendAll<Input>(
  inputs: readonly Input[],
  send: (input: Input) => Promise<unknown>,
): Promise<void> {
  await pMap(inputs, send, { concurrency: COMMANDS_AT_ONCE });
}

/** Names the line of a record that does not fit. */
export function checked<Schema extends z.ZodType>(
  schema: Schema,
  place: string,
  read: () => unknown,
): z.output<Schema> {
  try {
    return schema.parse(read());
  } catch (cause) {
    throw new Error(`${place}: ${cause instanceof z.ZodError ? z.prettifyError(cause) : String(cause)}`, { cause });
  }
}

/** Runs a loader as a script, on the store and the log that the CLI would use. */
export async function runLoader<Commands>(
  config: AppDefinition<Commands>,
  load: (app: App<Commands>) => Promise<string>,
): Promise<void> {
  const { INDEXTABLE_STORE: store, INDEXTABLE_LOG: log } = process.env;
  try {
    const app = await createApp(config, { store: store || undefined, log: log || undefined, workers: false });
    console.log(await load(app).finally(() => app.close()));
  } catch (error) {
    console.error(error instanceof Error ? error.message : error);
    process.exitCode = 1;
  }
}
