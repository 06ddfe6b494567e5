import Big from 'big.js';

/** A constructor of our own, so that an app's settings for the library do not apply. */
const Decimal = Big();

/** Adds numbers as the decimals that they are written as, so the order makes no difference and all can be undone. */
export class ExactSum {
  /** Whole numbers add exactly, and far faster, as long as they stay safe. */
  private whole = 0;
  private rest: Big | undefined;

  get isZero(): boolean {
    return this.rest ? this.toDecimal().eq(0) : this.whole === 0;
  }

  /** Takes a number, or what `toString` gave. */
  add(amount: number | string): void {
    const whole = typeof amount === 'number' && Number.isSafeInteger(amount) ? this.whole + amount : NaN;
    if (Number.isSafeInteger(whole)) this.whole = whole;
    else this.rest = this.rest ? this.rest.plus(amount) : new Decimal(amount);
  }

  compare(other: ExactSum): number {
    return this.toDecimal().cmp(other.toDecimal());
  }

  /** The one place where it is rounded. */
  toNumber(): number {
    return Number(this.toString());
  }

  toString(): string {
    return this.rest ? this.toDecimal().toString() : String(this.whole);
  }

  private toDecimal(): Big {
    if (this.rest && this.whole === 0) return this.rest;
    return this.rest?.plus(this.whole) ?? new Decimal(this.whole);
  }
}
