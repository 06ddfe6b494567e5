import { QueryClientProvider } from '@tanstack/preact-query';
import { render } from 'preact';
import 'uplot/dist/uPlot.min.css';
import './page.css';
import './parts/parts.css';
import { cache } from './server/cache.js';
import { Shell } from './shell.js';
import './views/views.css';

render(
  <QueryClientProvider client={cache}>
    <Shell />
  </QueryClientProvider>,
  document.body.appendChild(document.createElement('div')),
);
