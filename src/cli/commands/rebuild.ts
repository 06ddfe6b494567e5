import pMap from 'p-map';
import type { CommonOptions } from '../options.js';
import { stepOf, withProgress } from '../output/progress.js';
import type { Terminal } from '../output/terminal.js';
import { namesOr, withApp } from '../with-app.js';

export function rebuild(
  terminal: Terminal,
  names: string[],
  options: CommonOptions & { readonly cancel?: boolean },
): Promise<void> {
  return withApp(
    terminal,
    options,
    async (app, signal) => {
      const projections = namesOr(app, names);
      if (options.cancel) {
        const cancelled = (
          await pMap(projections, async (name) => ((await app.cancelRebuild(name)) ? name : []))
        ).flat();
        return terminal.show({ cancelled }, () =>
          cancelled.length > 0 ? `Cancelled the rebuild of ${cancelled.join(', ')}.` : 'No rebuild was running.',
        );
      }
      const startedAt = performance.now();
      await withProgress(terminal, (report) =>
        app.rebuild(projections, { signal, onProgress: (progress) => report(stepOf(progress)) }),
      );
      const seconds = Math.round(performance.now() - startedAt) / 1_000;
      await terminal.show(
        { rebuilt: projections, seconds },
        () => `Rebuilt ${projections.join(', ') || 'nothing'} in ${seconds} s.`,
      );
    },
    { create: !options.cancel },
  );
}
