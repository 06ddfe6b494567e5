/** A point in time by both of the process's clocks: one can be set back, and the other stops while the machine sleeps. */
export interface Moment {
  readonly wall: number;
  readonly steady: number;
}

export function thisMoment(): Moment {
  return { wall: Date.now(), steady: performance.now() };
}

/** The larger of the two clocks' readings, so that it is never too little. */
export function msSince({ wall, steady }: Moment): number {
  return Math.max(Math.abs(Date.now() - wall), performance.now() - steady);
}
