// Exact arithmetic on numbers as they are written, in whole multiples of 10^-40.

const PLACES = 40;

export function toUnits(amount: number): bigint {
  const [digits = '', exponent = '0'] = String(amount).split('e');
  const [whole, fraction = ''] = digits.split('.');
  return BigInt(whole + fraction) * 10n ** BigInt(PLACES + Number(exponent) - fraction.length);
}

/** The nearest number. */
export const fromUnits = (units: bigint) => Number(`${units}e-${PLACES}`);
