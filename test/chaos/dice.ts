import { createHash } from 'node:crypto';

/** The same seed gives the same throws. */
export class Dice {
  #throws = 0;

  constructor(private readonly seed: string) {}

  below(bound: number): number {
    return createHash('sha256').update(`${this.seed}/${this.#throws++}`).digest().readUInt32BE() % bound;
  }

  oneIn(odds: number): boolean {
    return this.below(odds) === 0;
  }

  pick<Value>(values: readonly Value[]): Value {
    return values[this.below(values.length)]!;
  }
}
