export interface ChunkLimits {
  readonly items: number;
  readonly weight: number;
}

/** Converts inputs only as chunks are asked for. An input that is over the limit by itself gets its own chunk. */
export function* chunks<Input, Output>(
  inputs: Iterable<Input>,
  limits: ChunkLimits,
  convert: (input: Input) => readonly [output: Output, weight: number],
): Generator<{ outputs: Output[]; weight: number }> {
  let chunk: Output[] = [];
  let total = 0;
  for (const input of inputs) {
    const [output, weight] = convert(input);
    if (chunk.length > 0 && (chunk.length >= limits.items || total + weight > limits.weight)) {
      yield { outputs: chunk, weight: total };
      chunk = [];
      total = 0;
    }
    chunk.push(output);
    total += weight;
  }
  if (chunk.length > 0) yield { outputs: chunk, weight: total };
}
