import { testRestarts } from '../projections/restarts.js';

testRestarts({ mongodb: 200 });
