export interface ChunkLimits {
  readonly items: number;
  /** Or whatever else `convert` weighs by. */
  readonly bytes: number;
}

/** Converts inputs only as chunks are asked for. An input that is over the limit by itself gets its own chunk. */
export function* chunks<Input, Output>(
  inputs: Iterable<Input>,
  limits: ChunkLimits,
  convert: (input: Input) => readonly [output: Output, bytes: number],
): Generator<{ outputs: Output[]; bytes: number }> {
  let chunk: Output[] = [];
  let total = 0;
  for (const input of inputs) {
    const [output, bytes] = convert(input);
    if (chunk.length > 0 && (chunk.length >= limits.items || total + bytes > limits.bytes)) {
      yield { outputs: chunk, bytes: total };
      chunk = [];
      total = 0;
    }
    chunk.push(output);
    total += bytes;
  }
  if (chunk.length > 0) yield { outputs: chunk, bytes: total };
}
