export { givenLog, type ProjectionScenario } from './given-log.js';
export { givenStream, type CommandOutcome, type CommandScenario, type PastEvent } from './given-stream.js';
export { createTestApp, type TestApp } from './test-app.js';
