import { testLongStream } from '../commands/long-stream.js';

testLongStream(100_000);
