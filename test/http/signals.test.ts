import { spawnSync } from 'node:child_process';
import { context, trace } from '@opentelemetry/api';
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import shop from '../../examples/shop/indextable.config.js';
import { shopWith } from '../reactions/shop.js';
import { collect, latest, openApp, setUps } from '../support/apps.js';
import { eventually, times } from '../support/outcomes.js';
import { mongodb } from '../support/stores.js';
import { proxyMongodb } from '../support/tcp-proxy.js';
import { installed } from './installed.js';
import { ada, expectProblem, isHandler, LATEST, served } from './served.js';
import { things } from './things.js';

const promtool = installed('PROMTOOL', 'promtool');

describe('metrics', () => {
  const scraped = async () => {
    const { app, get, post } = await served(shop);
    await get(`/projections/orders/rows/o1?${LATEST}`);
    await app.pause('orders');
    for (const total of [1, 2]) await post('/commands/PlaceOrder', { orderId: 'o1', customerId: 'u1', total });
    await get(`/projections/users/rows/u1?${LATEST}`);
    await app.rebuild('users');
    return (await get('/metrics')).raw;
  };

  test('give lag, rates, latencies and errors', async () => {
    const page = await scraped();
    expect(page.split('\n')).toEqual(
      expect.arrayContaining([
        'indextable_ready 1',
        'indextable_commands_total{command="PlaceOrder",outcome="ok"} 1',
        'indextable_commands_total{command="PlaceOrder",outcome="rejected"} 1',
        'indextable_command_duration_seconds_count{command="PlaceOrder"} 2',
        'indextable_projected_events_total{projection="users"} 1',
        'indextable_projection_lag_events{projection="orders"} 1',
        'indextable_projection_lag_events{projection="users"} 0',
        'indextable_projection_state{projection="orders",state="paused"} 1',
        'indextable_rebuilds_total{projection="users",phase="serving"} 1',
        'indextable_http_request_duration_seconds_count{operation="users.get",status="404"} 1',
      ]),
    );
    expect(Number(/lag_seconds\{projection="orders"\} (.*)/.exec(page)![1])).toBeGreaterThan(0);
  });

  test.skipIf(!promtool)('pass promtool', async () => {
    const { status, stderr } = spawnSync(promtool!, ['check', 'metrics'], { input: await scraped(), encoding: 'utf8' });
    expect([status, stderr]).toEqual([0, '']);
  });
});

describe('health', () => {
  test('turns bad at a halt, tells nothing of it, and recovers; the log has it all', async () => {
    const { config, faults } = things();
    const { app, get, logged } = await served(config, { token: 't' });
    await eventually(async () => expect((await get('/health/ready')).body).toEqual({ ok: true }));
    await app.dispatch('Put', { id: 'a', postcode: 'poison' });
    const { raw } = await eventually(() => expectProblem(get('/health/ready'), 503, 'not-ready'));
    expect(raw).not.toMatch(/thing|halt/);
    expect((await get('/health/live')).body).toEqual({ ok: true });
    await eventually(() => expect(logged).toMatchObject([{ level: 50, type: 'halted', projection: 'things' }]));
    faults.poison = 'mended';
    await app.resume('things');
    await eventually(async () => expect((await get('/health/ready')).status).toBe(200));
  });

  test('is bad until a projection is built, and when it stalls', async () => {
    const { app, get } = await served(things().config, {}, { workers: false });
    await expectProblem(get('/health/ready'), 503, 'not-ready');
    await app.rebuild('things');
    await app.dispatch('Put', { id: 'a' });
    expect((await get('/health/ready')).status).toBe(200);
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 31_000, shouldAdvanceTime: true });
    onTestFinished(() => void vi.useRealTimers());
    await expectProblem(get('/health/ready'), 503, 'not-ready');
    expect((await get('/status')).body.projections[0].state).toBe('stalled');
  });

  test('stays good with a parked event, which the status still reports', async () => {
    const { app, get } = await served(things({ onError: 'park' }).config);
    await app.dispatch('Put', { id: 'a', postcode: 'poison' });
    await app.query('things').get('b', latest);
    expect((await get('/status')).body).toMatchObject({ ok: false, ready: true });
    expect((await get('/health/ready')).status).toBe(200);
  });

  test.skipIf(!mongodb.available)('is bad while the store is out of reach, and lag is then unknown', async () => {
    const proxy = await proxyMongodb(mongodb.fresh());
    onTestFinished(() => proxy.close());
    const { get } = await served(shop, {}, { store: proxy.url });
    await eventually(async () => expect((await get('/health/ready')).status).toBe(200));
    proxy.stall();
    const [{ raw }] = await Promise.all([get('/metrics'), expectProblem(get('/health/ready'), 503, 'not-ready')]);
    proxy.heal();
    expect(raw).toContain('indextable_ready 0');
    expect(raw).not.toContain('lag_seconds{');
    await eventually(async () => expect((await get('/health/ready')).status).toBe(200));
  });

  test.skipIf(isHandler)('can be served with the metrics alone', async () => {
    const { get, post } = await served(shop, { api: false });
    for (const path of ['/health/live', '/metrics', '/status']) expect((await get(path)).status).toBe(200);
    await expectProblem(post('/commands/RegisterUser', ada), 404, 'not-found');
  });
});

describe('spans', () => {
  /** Registers an SDK for the test, and gives the finished spans of a name. */
  const recordSpans = () => {
    const exporter = new InMemorySpanExporter();
    new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
    onTestFinished(() => [trace, context].forEach((api) => api.disable()));
    return (name: string) => exporter.getFinishedSpans().filter((span) => span.name === name);
  };

  test('leave no trace in events without an SDK', async () => {
    const app = await openApp(shop);
    await app.dispatch('RegisterUser', ada);
    expect((await collect(app.read('user-u1')))[0]!.metadata).toEqual({});
  });

  test.for(setUps)('link a command to the batch that projects it: $name', async (setUp, { skip }) => {
    skip(!setUp.available);
    const named = recordSpans();
    const options = await setUp.fresh();
    const worker = await openApp(shop, options);
    for (const projection of ['users', 'orders']) await worker.query(projection).get('u1', latest);
    const writer = await openApp(shop, { ...options, workers: false });

    const caller = await trace.getTracer('test').startActiveSpan('caller', async (span) => {
      await writer.dispatch('RegisterUser', ada, { metadata: { by: 'test' } });
      return span.spanContext();
    });
    await writer.dispatch('RegisterUser', ada).catch(() => undefined);
    await eventually(() => expect(named('project users')).toHaveLength(1));

    const [accepted, refused] = named('dispatch RegisterUser');
    const { traceId, spanId } = accepted!.spanContext();
    expect(accepted!.parentSpanContext?.spanId).toBe(caller.spanId);
    expect(refused!.attributes['error.type']).toBe('rejected');
    expect(named('project users')[0]!.links).toMatchObject([{ context: { traceId, spanId } }]);
    expect(named('project orders')).toEqual([]);
    const [event] = await collect(writer.read('user-u1'));
    expect(event!.metadata).toEqual({ by: 'test', $traceId: traceId, $spanId: spanId });
  });

  test("link each try of a reaction to the event's command, and hold what it dispatches", async () => {
    const named = recordSpans();
    let tries = 0;
    const app = await openApp(
      shopWith({
        Placed: ({ streamId: id }, { dispatch }) =>
          tries++ === 0 ? Promise.reject(new Error('private')) : dispatch('Note', { id }),
      }),
    );
    await app.dispatch('Place', { id: 'a' });
    await eventually(() => expect(named('react mailer')).toHaveLength(2));

    const { traceId, spanId } = named('dispatch Place')[0]!.spanContext();
    const links = [{ context: { traceId, spanId } }];
    const [failed, succeeded] = named('react mailer');
    expect([failed, succeeded]).toMatchObject(times(2, () => ({ links, parentSpanContext: undefined })));
    expect(failed!.attributes).toEqual({ 'indextable.reaction': 'mailer', 'error.type': '_OTHER' });
    expect(named('dispatch Note').map((span) => span.parentSpanContext)).toEqual([succeeded!.spanContext()]);
  });
});
