import { allFinished } from '../async/all-finished.js';
import { partitionsOf } from '../generations/checkpoints.js';
import type { Generation } from '../generations/generation.js';
import type { Position } from '../log/position.js';
import { replay } from '../log/replay.js';
import type { Projection } from '../projections/define-projection.js';
import type { Source } from '../workers/pipeline.js';
import { runPartition } from '../workers/run-partition.js';
import type { Runtime } from '../workers/runtime.js';

/** Projects a generation that no worker knows of yet, each partition through its own position. */
export async function catchUp(
  runtime: Runtime,
  projection: Projection,
  generation: Generation,
  through: (partition: number) => Position,
  signal: AbortSignal,
): Promise<void> {
  const runs = partitionsOf(generation).map((partition) => {
    const source: Source = async function* ({ position }) {
      const end = through(partition.index);
      for await (const events of replay(runtime.log, position, end)) yield { events, end };
    };
    return runPartition(runtime, { projection, partition, epoch: 0, source, signal });
  });
  await allFinished(runs);
  signal.throwIfAborted();
}
