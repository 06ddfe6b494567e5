import DataLoader from 'dataloader';

const FIRST_BATCH = 32;
const LATER_BATCHES = 256;

/** Gathers the calls of one tick. Many make several batches, so that we work on one while the store works on another. */
export class Batcher<Input, Output> {
  private readonly first: DataLoader<Input, Output>;
  private readonly later: DataLoader<Input, Output>;
  private calls = 0;

  constructor(run: (inputs: readonly Input[]) => Promise<Output[]>) {
    const options = { cache: false, maxBatchSize: LATER_BATCHES, batchScheduleFn: setImmediate };
    this.later = new DataLoader(run, options);
    this.first = new DataLoader((inputs) => {
      this.calls = 0;
      return run(inputs);
    }, options);
  }

  load(input: Input): Promise<Output> {
    return (this.calls++ < FIRST_BATCH ? this.first : this.later).load(input);
  }
}
