import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import { clientOf } from '../http/served.js';

/** What becomes of a reply, once the server has done the work. A number is a delay in ms. */
export type Mishap = 'dropped' | 'cut' | 'gateway-timeout' | 'hangs' | number;

/** Stands between the browser and a server. A test changes `target` to deploy, and `isDown` to cut the network. */
export async function proxyTo(target: string) {
  const proxy = {
    ...{ target, url: '', isDown: false },
    /** The paths of the requests that have reached the server. */
    passed: [] as string[],
    mishapFor: (_path: string): Mishap | undefined => undefined,
    /** For the next replies to paths with this in them, one each. */
    spoil(part: string, ...mishaps: Mishap[]) {
      proxy.mishapFor = (path) => (path.includes(part) ? mishaps.shift() : undefined);
    },
  };
  const server = createServer(async (request, response) => {
    const { method = '', url: path = '', headers } = request;
    try {
      if (proxy.isDown) throw new Error('down');
      const reply = await clientOf(proxy.target).open(method, path, headers, await buffer(request));
      const [body, mishap] = [await buffer(reply), proxy.mishapFor(path)];
      proxy.passed.push(path);
      if (mishap === 'hangs') return;
      if (mishap === 'dropped') throw new Error(mishap);
      if (mishap === 'gateway-timeout') return void response.writeHead(504).end('<h1>Gateway Time-out</h1>');
      if (typeof mishap === 'number') await setTimeout(mishap);
      response.writeHead(reply.statusCode!, reply.headers);
      if (mishap === 'cut') response.write(body.subarray(0, body.length / 2), () => response.destroy());
      else response.end(body);
    } catch {
      response.destroy();
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  proxy.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return proxy;
}
