import type { JSX } from 'preact';
import type { Dispatched } from '../../src/commands/dispatch-options.js';
import type { CommandOutline } from '../../src/http/operations/definitions.js';
import { post } from '../api.js';
import { useChoice } from '../parts/choice.js';
import { Form } from '../parts/form.js';
import { Empty, Failure } from '../parts/notices.js';
import { useTask } from '../use-task.js';
import { InputFields, readInput } from './input-fields.js';
import type { ViewProps } from './view.js';

export function Dispatch({ definitions }: ViewProps): JSX.Element {
  const [command, commands] = useChoice('Command', definitions.commands);
  if (!command) return <Empty>This app has no commands.</Empty>;
  return (
    <div class="card stack slim">
      {commands}
      <CommandForm key={command.name} command={command} />
    </div>
  );
}

function CommandForm({ command: { name, input } }: { command: CommandOutline }): JSX.Element {
  const [{ result, error, isRunning }, start] = useTask<Dispatched>();
  const dispatch = (read: (name: string) => string): Promise<Dispatched> => {
    const key = read('idempotency-key');
    return post(`commands/${name}`, readInput(input, read), key ? { 'idempotency-key': key } : {});
  };
  return (
    <Form class="stack" onSubmit={(read) => isRunning || start(() => dispatch(read))}>
      <InputFields schema={input} />
      <label class="field apart">
        Idempotency key
        <input name="idempotency-key" placeholder="optional" pattern="[ -~]*" title="ASCII letters, digits and signs" />
      </label>
      <button class="primary" aria-disabled={isRunning}>
        Dispatch {name}
      </button>
      <Failure error={error} />
      <p class="notice good" role="status">
        {result && !isRunning && (
          <>
            Stream <code>{result.stream}</code> is at revision {result.revision}, position{' '}
            <code>{result.position}</code>
          </>
        )}
      </p>
    </Form>
  );
}
