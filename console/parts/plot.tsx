import type { JSX } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import uPlot from 'uplot';
import { compact } from '../format.js';
import { HISTORY_SECONDS } from '../server/status.js';

const HEIGHT = 130;
const LEAST_SECONDS = 20;

interface PlotProps {
  readonly title: string;
  /** The name of a colour in the style sheet. */
  readonly colour: string;
  readonly times: readonly number[];
  readonly values: readonly (number | null)[];
}

/** A value over the last minutes. */
export function Plot({ title, colour, times, values }: PlotProps): JSX.Element {
  const frame = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot | null>(null);

  useEffect(() => {
    const element = frame.current as HTMLDivElement;
    const made = (plot.current = new uPlot(optionsFor(element, colour), [[], []], element));
    const resizing = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height: HEIGHT }));
    resizing.observe(element);
    return () => {
      resizing.disconnect();
      made.destroy();
    };
  }, [colour]);

  useEffect(() => {
    const now = times.at(-1) ?? 0;
    plot.current?.setData([times.map((time) => time - now), [...values]]);
  });

  const peak = Math.max(0, ...values.map((value) => value ?? 0));
  return (
    <figure>
      <figcaption>{title}</figcaption>
      <div class="plot" ref={frame} role="img" aria-label={`${title}: at most ${compact(peak)} lately`} />
    </figure>
  );
}

function optionsFor(element: HTMLElement, colour: string): uPlot.Options {
  const style = getComputedStyle(element);
  const painted =
    (name: string, opacity = '') =>
    (): string =>
      style.getPropertyValue(`--${name}`) + opacity;
  const axis = { stroke: painted('muted'), font: `11px ${style.fontFamily}`, ticks: { show: false } };
  return {
    width: element.clientWidth,
    height: HEIGHT,
    padding: [12, 14, 0, 0],
    legend: { show: false },
    cursor: { show: false },
    scales: {
      x: { time: false, range: (_, oldest) => [Math.max(Math.min(oldest ?? 0, -LEAST_SECONDS), -HISTORY_SECONDS), 0] },
      y: { range: (_, __, most) => [0, Math.max((most ?? 0) * 1.1, 3)] },
    },
    axes: [
      {
        ...axis,
        size: 24,
        space: 70,
        grid: { show: false },
        values: (_, at) => at.map((s) => (s ? `−${-s} s` : 'now')),
      },
      { ...axis, size: 42, space: 22, grid: { stroke: painted('line'), width: 1 }, values: (_, at) => at.map(compact) },
    ],
    series: [{}, { stroke: painted(colour), fill: painted(colour, '22'), width: 2, points: { show: false } }],
  };
}
