import { EventStoreDBClient } from '@eventstore/db-client';
import { eventStoreContract } from './event-store-contract.js';

eventStoreContract((url) => EventStoreDBClient.connectionString(url), 'url');
