import { Metadata, status } from '@grpc/grpc-js';

export type Expected = number | 'any' | 'no_stream' | 'stream_exists';

/** An error status, with the trailers by which the client names it. */
export class Refusal extends Error {
  readonly metadata = new Metadata();

  constructor(
    readonly code: status,
    readonly details: string,
    readonly trailers: Record<string, string | number> = {},
  ) {
    super(details);
    for (const [key, value] of Object.entries(trailers)) {
      this.metadata.set(key, String(value).replace(/[^ -~]/g, '?'));
    }
  }
}

export class WrongRevision extends Refusal {
  constructor(
    stream: string,
    readonly expected: Expected,
    readonly actual: number,
  ) {
    super(status.FAILED_PRECONDITION, `Append failed due to WrongExpectedVersion. Stream: ${stream}`, {
      exception: 'wrong-expected-version',
      'stream-name': stream,
      'expected-version':
        typeof expected === 'number' ? expected : { no_stream: -1, any: -2, stream_exists: -4 }[expected],
      ...(actual >= 0 && { 'actual-version': actual }),
    });
  }
}

/** What a server answers, before it does anything, while it starts or its cluster holds an election. */
export const turnedAway = {
  unavailable: () => new Refusal(status.UNAVAILABLE, 'Server Is Not Ready'),
  busy: () => new Refusal(status.UNAVAILABLE, 'Server Is Too Busy'),
  'login-not-ready': () => new Refusal(status.UNAVAILABLE, 'Server not ready'),
  leaderless: () => new Refusal(status.UNKNOWN, 'No leader info available in response'),
};

export const refusals = {
  invalid: (reason: string) => new Refusal(status.INVALID_ARGUMENT, reason),
  invalidSubscriptionStart: () => new Refusal(status.INVALID_ARGUMENT, 'Trying to read from an invalid position.'),
  invalidReadStart: () => new Refusal(status.UNKNOWN, 'Unexpected ReadAllResult: InvalidPosition'),
  connectionDropped: () => new Refusal(status.UNAVAILABLE, 'Connection dropped'),
  timeout: () => new Refusal(status.ABORTED, 'Operation timed out'),
  unauthenticated: () => new Refusal(status.UNAUTHENTICATED, 'Bad credentials'),
  accessDenied: () => new Refusal(status.PERMISSION_DENIED, 'Access Denied', { exception: 'access-denied' }),
  streamDeleted: (stream: string) =>
    new Refusal(status.FAILED_PRECONDITION, `Event stream '${stream}' is deleted.`, {
      exception: 'stream-deleted',
      'stream-name': stream,
    }),
  tooLarge: (limit: number) =>
    new Refusal(status.INVALID_ARGUMENT, `Maximum Append Size of ${limit} Exceeded.`, {
      exception: 'maximum-append-size-exceeded',
      'maximum-append-size': limit,
    }),
  notLeader: (port: number) =>
    new Refusal(status.NOT_FOUND, 'Leader info available', {
      exception: 'not-leader',
      'leader-endpoint-host': '127.0.0.1',
      'leader-endpoint-port': port,
    }),
};
