import { createApp } from 'indextable';
import { serve } from 'indextable/http';
import { things } from '../things.js';

const app = await createApp(things().config, { store: process.argv[2] });
const server = await serve(app, { port: 0 });
process.on('message', () => process.send!(process.cpuUsage()));
process.once('disconnect', () => void server.close().then(() => app.close()));
process.send!(server.url);
