import { LRUCache } from 'lru-cache';

interface Line {
  /** Each writer that waits, in order, with how long its turn may take in milliseconds. */
  readonly writers: Map<string, number>;
  turnStartedAt: number;
}

/**
 * Has writers take turns at a stream that they compete for. Otherwise the one that writes the pages would always win,
 * as it learns of each new event first.
 */
export class Precedence {
  private readonly lines = new LRUCache<string, Line>({ max: 10_000 });

  /** The writer is about to decide again, and the stream is kept for it once those that lost earlier have had it. */
  lost(stream: string, writer: string, turnMs: number): void {
    const line = this.lineAt(stream) ?? { writers: new Map(), turnStartedAt: performance.now() };
    this.lines.set(stream, line);
    line.writers.set(writer, turnMs);
  }

  allows(stream: string, writer: string): boolean {
    const [first = writer] = this.lineAt(stream)?.writers.keys() ?? [];
    return first === writer;
  }

  won(stream: string, writer: string): void {
    const line = this.lines.get(stream);
    if (line?.writers.delete(writer)) line.turnStartedAt = performance.now();
  }

  /** Without the writers whose turn has run out. */
  private lineAt(stream: string): Line | undefined {
    const line = this.lines.get(stream);
    if (!line) return undefined;
    for (const [writer, turnMs] of line.writers) {
      if (performance.now() < line.turnStartedAt + turnMs) return line;
      line.writers.delete(writer);
      line.turnStartedAt += turnMs;
    }
    this.lines.delete(stream);
    return undefined;
  }
}
