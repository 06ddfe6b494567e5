import { once } from 'node:events';
import { connect, createServer, type AddressInfo } from 'node:net';

/**
 * Just enough SOCKS5 for the MongoDB driver, to the given loopback ports alone. A driver finds a replica set's members
 * by itself and would go around a plain proxy.
 */
export async function startSocksServer(ports: readonly number[]): Promise<{ port: number; stop(): void }> {
  const server = createServer({ noDelay: true }, (client) => {
    client.on('error', () => undefined);
    client.once('data', () => {
      client.write(Buffer.from([5, 0]));
      client.once('data', (request) => {
        const port = request.readUInt16BE(request.length - 2);
        if (!ports.includes(port)) return void client.destroy();
        const upstream = connect({ port, host: '127.0.0.1', noDelay: true }, () => {
          client.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
          client.pipe(upstream).pipe(client);
        });
        upstream.on('error', () => client.destroy());
        client.on('close', () => upstream.end().resume());
      });
    });
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return { port: (server.address() as AddressInfo).port, stop: () => void server.close() };
}
