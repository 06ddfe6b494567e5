import { testNoTrace } from '../erasure/no-trace.js';
import { setUps } from '../support/apps.js';

testNoTrace(setUps);
