import { testAnyDefinition } from '../properties/any-definition.js';

testAnyDefinition({ embedded: 500, mongodb: 100 });
