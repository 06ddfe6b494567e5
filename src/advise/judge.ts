import { counted, formatShare } from '../text/wording.js';
import type { AdviceFlag, IndexAdvice, IndexMeasures } from './advice.js';

/** Fewer rows say nothing of keys, and fewer events nothing of writes. */
const ENOUGH = 100;
const FEW_VALUES = { mostKeys: 10, leastShareOfRows: 0.1 };
/** The second bound keeps two even keys from counting as skew; the third, a partial index that is selective anyway. */
const SKEW = { leastShare: 0.5, leastTimesEven: 1.5, leastShareOfRows: 0.25 };
const VOLATILE_SHARE = 0.5;

export function judge(measures: IndexMeasures, rows: number, events: number): Pick<IndexAdvice, 'verdict' | 'flags'> {
  const hasEnough = rows >= ENOUGH && measures.entries > 0;
  const found = [
    hasEnough && fewValues(measures, rows),
    hasEnough && skew(measures, rows),
    events >= ENOUGH && volatility(measures),
  ];
  const flags = found.filter((flag) => typeof flag === 'object');
  return { verdict: flags.length > 0 ? 'flagged' : hasEnough ? 'good' : 'too-little-data', flags };
}

function fewValues({ entries, distribution: { distinct } }: IndexMeasures, rows: number): AdviceFlag | undefined {
  const share = entries / distinct / rows;
  if (distinct > FEW_VALUES.mostKeys || share < FEW_VALUES.leastShareOfRows) return undefined;
  return {
    kind: 'few-values',
    reason:
      `With only ${counted(distinct, 'distinct key')}, a lookup reads ${formatShare(share)} of the table on average, ` +
      'so it saves little over a scan. Make the field part of a composite key, or keep only a rare value with "where".',
  };
}

function skew({ distribution: { distinct, commonest } }: IndexMeasures, rows: number): AdviceFlag | undefined {
  const [top] = commonest;
  const leastShare = Math.max(SKEW.leastShare, SKEW.leastTimesEven / distinct);
  if (!top || top.share < leastShare || top.count / rows < SKEW.leastShareOfRows) return undefined;
  return {
    kind: 'skewed',
    reason:
      `The key ${JSON.stringify(top.key)} has ${formatShare(top.share)} of the entries, and reading them costs about ` +
      'as much as a scan. If you only look up the other keys, index a field that is null for this one.',
  };
}

function volatility({ moveShare, strategies, strategy }: IndexMeasures): AdviceFlag | undefined {
  if (moveShare < VOLATILE_SHARE) return undefined;
  const writes = strategies[strategy].writesPerEvent.toFixed(1);
  return {
    kind: 'volatile',
    reason:
      `${formatShare(moveShare)} of events move a row's entry, at ${writes} index writes per event. ` +
      'Index a coarser or steadier field, unless lookups far outnumber events.',
  };
}
