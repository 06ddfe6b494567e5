export const EXIT = {
  ok: 0,
  /** The command worked, and its answer is no: no such row, a difference, a problem in the status. */
  no: 1,
  badInput: 2,
  badSetup: 3,
  refused: 4,
  tryAgain: 5,
  halted: 6,
  outcomeUnknown: 7,
  unexpected: 70,
  interrupted: 130,
} as const;

export type ExitCode = (typeof EXIT)[keyof typeof EXIT];
