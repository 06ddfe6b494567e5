import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { freePort } from '../free-port.js';

export const ACCOUNT = { name: 'tests', key: Buffer.from('a key for the emulator alone').toString('base64') };

export interface Azurite {
  readonly port: number;
  stop(): Promise<void>;
}

/** The emulator's table service on a free loopback port, with its data in memory. */
export async function startAzurite(): Promise<Azurite> {
  const port = await freePort();
  const program = createRequire(import.meta.url).resolve('azurite/dist/src/table/main.js');
  const options = ['--inMemoryPersistence', '--silent', '--disableTelemetry'];
  const child = spawn(process.execPath, [program, '--tableHost', '127.0.0.1', '--tablePort', `${port}`, ...options], {
    env: { ...process.env, AZURITE_ACCOUNTS: `${ACCOUNT.name}:${ACCOUNT.key}` },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const kill = () => void child.kill('SIGKILL');
  process.once('exit', kill);
  const exited = once(child, 'exit');
  await new Promise<void>((resolve, reject) => {
    child.stdout.on('data', (text) => String(text).includes('successfully started') && resolve());
    void exited.then(() => reject(new Error('Azurite did not start')));
  });
  return { port, stop: async () => void (process.off('exit', kill), kill(), await exited) };
}

export function urlAt(port: number): string {
  return `http://127.0.0.1:${port}/${ACCOUNT.name}`;
}

export function connectionStringAt(port: number): string {
  const { name, key } = ACCOUNT;
  return `DefaultEndpointsProtocol=http;AccountName=${name};AccountKey=${key};TableEndpoint=${urlAt(port)}`;
}
