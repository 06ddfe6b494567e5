/** How many elements at the start of a sorted list pass the test, found by bisection. */
export function countBefore<Element>(sorted: ArrayLike<Element>, isBefore: (element: Element) => boolean): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (isBefore(sorted[middle] as Element)) low = middle + 1;
    else high = middle;
  }
  return low;
}
