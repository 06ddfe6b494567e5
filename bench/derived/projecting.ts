import { catchUpContest, rebuildContest, standard } from '../goals/projecting.js';
import { joinedTables } from '../support/shop-tables.js';
import type { Contest } from '../support/trial.js';

export const joinedProjecting: Contest[] = [
  {
    name: 'joined-catch-up',
    title: 'Catch-up with a join and two totals, 200k events behind',
    floor: 2,
    goal: 3,
    ...catchUpContest({ ...standard(200_000), tables: joinedTables }),
  },
  {
    name: 'joined-rebuild',
    title: 'Rebuild with a join and two totals, 1M events',
    floor: 5,
    goal: 8,
    ...rebuildContest({ ...standard(1_000_000), tables: joinedTables }),
  },
];
