import { fork, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import pTimeout from 'p-timeout';
import { bundleProgram } from '../support/bundle-program.js';
import { Journal } from './journal.js';
import type { Route } from './servers.js';

export interface Part {
  readonly name: string;
  readonly role: 'writer' | 'worker' | 'reader';
  readonly seed: string;
  readonly journal: string;
  readonly release: number;
  readonly hasDeploys: boolean;
  readonly hasErasures: boolean;
  readonly takesInline: boolean;
  readonly store: string;
  readonly log?: string;
}

export type Order = 'stop' | { readonly job: 'rebuild' | 'verify'; readonly projection: string };

const PATIENCE_MS = 180_000;
const PROGRAM = bundleProgram(new URL('player-main.ts', import.meta.url));

/** A process of the run, through all its restarts. */
export class Player {
  readonly journal: Journal;
  #child?: ChildProcess;
  #exit?: Promise<unknown>;
  #starts = 0;

  constructor(
    public part: Omit<Part, 'store' | 'log'>,
    readonly route: Route,
  ) {
    this.journal = new Journal(part.journal);
  }

  async start(): Promise<void> {
    const { store, log } = this.route;
    const part: Part = { ...this.part, seed: `${this.part.seed}/${this.#starts++}`, store, log };
    const child = fork(PROGRAM, [JSON.stringify(part)], { execArgv: [] });
    this.#child = child.on('error', () => undefined);
    this.#exit = new Promise((resolve) => child.once('exit', resolve)).then((code) => {
      if (code !== 0 && child.signalCode !== 'SIGKILL') this.#complain(`crashed (${code ?? child.signalCode})`);
    });
    await this.#await('start', Promise.race([once(child, 'message'), this.#exit]));
  }

  async deploy(release: number, how: 'stop' | 'kill'): Promise<void> {
    await this[how]();
    this.part = { ...this.part, release };
    await this.start();
  }

  tell(order: Order): void {
    this.#child?.send(order);
  }

  signal(signal: 'SIGSTOP' | 'SIGCONT'): void {
    this.#child?.kill(signal);
  }

  async kill(): Promise<void> {
    this.#child?.kill('SIGKILL');
    await this.#exit;
  }

  /** It finishes its commands and closes the app, after which nothing may keep it alive. */
  async stop(): Promise<void> {
    this.tell('stop');
    await this.#await('stop', this.#exit!);
    await this.kill();
  }

  async #await(what: string, done: Promise<unknown>): Promise<void> {
    await pTimeout(done, { milliseconds: PATIENCE_MS }).catch(() => this.#complain(`did not ${what}`));
  }

  #complain(problem: string): void {
    this.journal.write({ kind: 'violation', message: `${this.part.name} ${problem}` });
  }
}
