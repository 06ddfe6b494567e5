import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';

export interface TcpProxy {
  readonly port: number;
  /** Closes every connection, and each new one. */
  cut(): void;
  /** Stops forwarding but keeps the sockets open. What was sent meanwhile arrives after `heal`. */
  stall(): void;
  /** Lets requests through, and loses their replies. */
  dropReplies(): void;
  /** Has each reply arrive this much later. Call it before the first connection. */
  delayReplies(ms: number): void;
  /** Forwards again. A connection that lost a reply is closed. */
  heal(): void;
  /** Acts once, just before the next request that holds the text would be forwarded. */
  onRequest(text: string, act: () => void): void;
  close(): Promise<void>;
}

type Mode = 'open' | 'cut' | 'stalled' | 'dropping';

/** A loopback proxy in front of a server that the test started. */
export async function startProxy(target: { host?: string; port: number }): Promise<TcpProxy> {
  const sockets = new Set<Socket>();
  const damaged = new Set<Socket>();
  const held: (() => void)[] = [];
  let triggers: { text: string; act: () => void }[] = [];
  let mode: Mode = 'open';
  let replyDelayMs = 0;

  const deliver = (action: () => void) => void (mode === 'stalled' ? held.push(action) : action());
  const join = (from: Socket, to: Socket, delayMs: number, forwards: (data: Buffer) => boolean) => {
    const send = delayMs > 0 ? (action: () => void) => setTimeout(deliver, delayMs, action) : deliver;
    sockets.add(from.setNoDelay());
    from.on('data', (data) => forwards(data) && send(() => to.writable && to.write(data)));
    from.on('error', () => undefined);
    from.on('close', () => {
      sockets.delete(from);
      send(() => to.end());
    });
  };
  const server = createServer((client) => {
    if (mode === 'cut') return void client.destroy();
    const upstream = connect(target.port, target.host ?? '127.0.0.1');
    join(client, upstream, 0, (request) => {
      const fired = triggers.filter(({ text }) => request.includes(text));
      triggers = triggers.filter((trigger) => !fired.includes(trigger));
      for (const { act } of fired) act();
      return true;
    });
    join(upstream, client, replyDelayMs, () => {
      if (mode === 'dropping') damaged.add(client);
      return !damaged.has(client);
    });
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');

  const cut = () => {
    mode = 'cut';
    held.length = 0;
    for (const socket of sockets) socket.destroy();
  };
  return {
    port: (server.address() as AddressInfo).port,
    cut,
    stall: () => void (mode = 'stalled'),
    dropReplies: () => void (mode = 'dropping'),
    delayReplies: (ms) => void (replyDelayMs = ms),
    heal() {
      mode = 'open';
      for (const action of held.splice(0)) action();
      for (const socket of damaged) socket.destroy();
      damaged.clear();
    },
    onRequest: (text, act) => void triggers.push({ text, act }),
    async close() {
      cut();
      await once(server.close(), 'close');
    },
  };
}

/** A proxy to the first server of a MongoDB URL, and a URL that keeps the driver from going around it. */
export async function proxyMongodb(url: string): Promise<TcpProxy & { readonly url: string }> {
  const proxied = new URL(url.replace(/,[^/]*/, ''));
  const proxy = await startProxy({ host: proxied.hostname, port: Number(proxied.port || 27017) });
  proxied.host = `127.0.0.1:${proxy.port}`;
  proxied.searchParams.delete('replicaSet');
  proxied.searchParams.set('directConnection', 'true');
  return { ...proxy, url: proxied.href };
}
