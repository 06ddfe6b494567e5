import type { Socket } from 'node:net';
import type { FastifyInstance } from 'fastify';

const PATIENCE_MS = 10_000;
const SWEEP_MS = 25;

/** Gives a `close` that lets the requests under way finish, but waits for no idle connection and no stuck client. */
export function drainer(fastify: FastifyInstance): () => Promise<void> {
  const { server } = fastify;
  const sockets = new Set<Socket>();
  server.on('connection', (socket) => {
    sockets.add(socket);
    socket.once('close', () => sockets.delete(socket));
  });

  const drain = async (): Promise<void> => {
    const deadline = performance.now() + PATIENCE_MS;
    const sweep = setInterval(() => {
      // Node closes only those that are idle at the start, and never the spare ones that browsers open.
      server.closeIdleConnections();
      for (const socket of sockets) if (socket.bytesRead === 0 || performance.now() > deadline) socket.destroy();
    }, SWEEP_MS);
    await fastify.close().finally(() => clearInterval(sweep));
  };
  let drained: Promise<void> | undefined;
  return () => (drained ??= drain());
}
