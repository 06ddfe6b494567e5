/** Spreads ids evenly over `count` buckets. Stored partitions depend on it, so it must never change. */
export function bucketOf(id: string, count: number, seed = 0): number {
  if (count === 1) return 0;
  let hash = 0x811c9dc5 + seed;
  for (let at = 0; at < id.length; at++) hash = Math.imul(hash ^ id.charCodeAt(at), 0x01000193);
  // FNV-1a leaves its low bits poorly mixed.
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  return ((hash ^ (hash >>> 13)) >>> 0) % count;
}
