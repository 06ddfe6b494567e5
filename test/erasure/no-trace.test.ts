import { setUps } from '../support/apps.js';
import { testNoTrace } from './no-trace.js';

testNoTrace(setUps.slice(0, 1));
