import { describe } from 'vitest';
import { withClient } from './any-client/any-client.js';
import { bareClient } from './test-log.js';

describe('with a URL', () => withClient((url) => url));
describe('with an EventStoreDBClient', () => withClient(bareClient));
