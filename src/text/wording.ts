export function formatCount(count: number): string {
  return Math.round(count).toLocaleString('en-US');
}

/** Such as "1 row" and "2,000 rows". */
export function counted(count: number, one: string, many = `${one}s`): string {
  return `${formatCount(count)} ${count === 1 ? one : many}`;
}

export function formatShare(share: number): string {
  return share.toLocaleString('en-US', { style: 'percent', maximumSignificantDigits: 2 });
}
