/** MongoDB's order: by UTF-8 bytes, in which, unlike in JavaScript, surrogate pairs come after U+FFFF. */
export function compareKeys(left: string, right: string): number {
  const length = Math.min(left.length, right.length);
  for (let at = 0; at < length; at++) {
    if (left.charCodeAt(at) !== right.charCodeAt(at)) return left.codePointAt(at)! - right.codePointAt(at)!;
  }
  return left.length - right.length;
}

/** How many of the sorted documents come before the key. */
export function countBefore(sorted: readonly { _id: string }[], key: string): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (compareKeys(sorted[middle]!._id, key) < 0) low = middle + 1;
    else high = middle;
  }
  return low;
}
