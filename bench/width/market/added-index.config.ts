import { defineApp } from 'indextable';
import { ordersWith } from './projections.js';

export default defineApp({ projections: [ordersWith({ addedByCli: { key: 'lines.productId' } })] });
