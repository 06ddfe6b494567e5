import { hashKey, useMutation } from '@tanstack/preact-query';
import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Dispatched } from '../../../src/commands/dispatch-options.js';
import type { Issue } from '../../../src/errors.js';
import type { CommandOutline } from '../../../src/http/operations/definitions.js';
import { clock } from '../../format.js';
import { Form } from '../../parts/form.js';
import { Failure } from '../../parts/notices.js';
import { linkTo } from '../../place.js';
import { send, type ApiError } from '../../server/api.js';
import { randomId, useDraft, type Sent } from './draft.js';
import { FieldView } from './field-view.js';
import { allIn, formOf, type Field } from './fields.js';

/** A command may take 30 s, but the operator is told long before that. */
const OVERDUE_MS = 4_000;
const PATIENCE_MS = 35_000;

export function CommandForm({
  command: { name, input },
  admin,
}: {
  command: CommandOutline;
  admin: boolean;
}): JSX.Element {
  const [{ entries, sent }, update] = useDraft(name);
  const [refusals, setRefusals] = useState(0);
  const form = formOf(input ?? {}, entries);
  const settle = ({ key }: Sent): void =>
    update((draft) => (draft.sent?.key === key ? { ...draft, sent: { ...draft.sent, isInDoubt: false } } : draft));
  const sending = useMutation<Dispatched, ApiError, Sent>({
    mutationFn: ({ input: body, key }) =>
      send({ path: `commands/${name}`, body, headers: { 'idempotency-key': key }, patienceMs: PATIENCE_MS }),
    onSuccess: (_, which) => settle(which),
    onError: (error, which) => void (settlesIt(error, which) && settle(which)),
  });
  const isOverdue = useOverdue(sending.isPending, sending.submittedAt);

  /** The same input keeps its key, however often it is sent, until it is meant as another command. */
  const submit = (isAnother = false): void => {
    if (allIn(form).some(({ error }) => error)) return setRefusals(refusals + 1);
    setRefusals(0);
    update((draft) => {
      const isSame = !isAnother && draft.sent && sameInput(draft.sent.input, form.value);
      const next = isSame && draft.sent ? draft.sent : { input: form.value, key: randomId(), isInDoubt: false };
      sending.mutate(next);
      return { ...draft, sent: { ...next, isInDoubt: true } };
    });
  };

  const isAsSent = !!sent && sameInput(sent.input, form.value);
  const failure = isAsSent && !sent.isInDoubt ? sending.error : null;
  const errors = errorsIn(form, refusals > 0, failure?.issues ?? []);
  const frame = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const first = frame.current?.querySelector<HTMLElement>('[aria-invalid=true], .about[tabindex], [role=alert]');
    first?.scrollIntoView({ block: 'center' });
    first?.focus();
  }, [refusals, sending.error]);

  return (
    <div ref={frame}>
      <Form class="stack" onSubmit={() => submit()}>
        <FieldView
          field={form}
          entries={entries}
          errors={errors}
          enter={(changes) => update((draft) => ({ ...draft, entries: { ...draft.entries, ...changes } }))}
        />
        <button class="primary" aria-busy={sending.isPending}>
          Send {name}
        </button>
        {sent?.isInDoubt && (!sending.isPending || isOverdue) && (
          <div class="notice wary stack" role="alert">
            <p>
              <strong>{isAsSent ? 'It' : 'What you sent before'} may have taken effect.</strong> No clear answer came
              {sending.error && ` at ${clock(sending.submittedAt)} (${sending.error.message})`}. To try again is safe:
              it takes effect only once.
            </p>
            <button type="button" onClick={() => sending.mutate(sent)}>
              Try again
            </button>
          </div>
        )}
        {errors.size > 0 ? (
          <p class="notice bad" role="alert">
            {refusals > 0 ? 'It was not sent' : 'The server refused it'}. See the{' '}
            {errors.size > 1 ? `${errors.size} marked fields` : 'marked field'}.
          </p>
        ) : (
          <Failure
            error={sent && !sent.isInDoubt && (isAsSent || sending.variables?.key === sent.key) ? sending.error : null}
          />
        )}
        <div class={`notice ${sending.data?.revision === -1 ? 'wary' : 'good'}`} role="status">
          {sending.data && <Accepted result={sending.data} admin={admin} isAsSent={isAsSent} />}
        </div>
        {isAsSent && !sent.isInDoubt && !failure && (
          <p class="muted">
            This input has been sent, and takes effect once however often you press Send.{' '}
            <button type="button" onClick={({ detail: clicks }) => clicks < 2 && submit(true)}>
              Send it as another command
            </button>
          </p>
        )}
      </Form>
    </div>
  );
}

function Accepted({
  result: { stream, revision },
  admin,
  isAsSent,
}: {
  result: Dispatched;
  admin: boolean;
  isAsSent: boolean;
}): JSX.Element {
  const name = admin ? <a href={linkTo('events', { stream })}>{stream}</a> : <code>{stream}</code>;
  return (
    <>
      {isAsSent ? 'Accepted' : 'What you sent before was accepted'}
      {revision < 0 ? (
        <>, but it stored nothing: {name} has no events.</>
      ) : (
        <>
          . It left {name} at revision {revision}.
        </>
      )}
    </>
  );
}

/** A refusal by what stands before the app, such as one of the token, says nothing of an earlier try. */
function settlesIt({ isInDoubt, code }: ApiError, { isInDoubt: wasInDoubt }: Sent): boolean {
  return !isInDoubt && !(wasInDoubt && ['no-answer', 'unauthorized', 'forbidden', 'overloaded'].includes(code));
}

/** The order of fields is the schema's, which a deploy may change. */
function sameInput(one: unknown, other: unknown): boolean {
  return hashKey([one]) === hashKey([other]);
}

/** By the field's id. An issue goes to the innermost field that holds its path. */
function errorsIn(form: Field, hasOwn: boolean, issues: readonly Issue[]): Map<string, string> {
  const fields = allIn(form);
  const errors = new Map(fields.flatMap(({ id, error }) => (hasOwn && error ? [[id, error]] : [])));
  for (const issue of issues) {
    const { id, path } = fields.findLast((each) => each.path.every((step, at) => step === issue.path[at])) ?? form;
    const message = [issue.path.slice(path.length).join('.'), issue.message].filter(Boolean).join(': ');
    errors.set(id, errors.has(id) ? `${errors.get(id)}. ${message}` : message);
  }
  return errors;
}

function useOverdue(isPending: boolean, since: number): boolean {
  const [overdue, setOverdue] = useState<number>();
  useEffect(() => {
    const timer = isPending ? setTimeout(setOverdue, OVERDUE_MS, since) : undefined;
    return () => clearTimeout(timer);
  }, [isPending, since]);
  return overdue === since;
}
