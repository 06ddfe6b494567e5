import { bucketOf } from '../keys/bucket.js';

// A topic names a part of what a consumer writes, such as the entries under one key. A checkpoint lists the topics of
// its latest commits, so that a reader in any process can tell from the checkpoint alone that its part has not changed.

/** For each of the latest commits, its topics with commas between. The last commit made the version `through`. */
export type RecentTopics = { readonly through: number; readonly commits: readonly string[] };

/** Any part may have changed. */
export const ALL_TOPICS = 'all';
export type Topics = ReadonlySet<string> | typeof ALL_TOPICS;

/** Enough for a reader that is a tenth of a second behind a busy consumer. */
const KEPT = { commits: 32, characters: 12_000 };

/** A hash, so two parts may share one. That costs a reader only a needless read. */
export function topicOf(name: string): string {
  return bucketOf(name, 36 ** 5).toString(36);
}

/** The list for the commit that follows a checkpoint. */
export function withTopics(
  { version, topics: before }: { readonly version: number; readonly topics?: RecentTopics },
  topics: Topics,
): RecentTopics {
  const kept = before?.through === version ? before.commits : [];
  const commits = topics === ALL_TOPICS ? [] : [...kept, [...topics].join()];
  let characters = 0;
  const overflowing = commits.findLastIndex((commit) => (characters += commit.length) > KEPT.characters);
  return { through: version + 1, commits: commits.slice(overflowing + 1).slice(-KEPT.commits) };
}

/** What the commits after an earlier version changed. One that lists no topics, as a repair does not, may be anything. */
export function topicsSince(
  earlier: number,
  { version, topics }: { readonly version: number; readonly topics?: RecentTopics },
): Topics {
  const count = version - earlier;
  if (count === 0) return new Set();
  if (count < 0 || topics?.through !== version || count > topics.commits.length) return ALL_TOPICS;
  return new Set(topics.commits.slice(-count).join().split(','));
}
