import type { JSX } from 'preact';
import { get, setToken } from '../api.js';
import { Form } from '../parts/form.js';
import { Failure } from '../parts/notices.js';
import { useTask } from '../use-task.js';

export function SignIn({ onToken }: { onToken: () => void }): JSX.Element {
  const [{ error }, start] = useTask();
  const signIn = async (token: string): Promise<void> => {
    setToken(token.trim());
    await get('definitions').catch((refusal: Error & { code?: string }) => {
      throw refusal.code === 'unauthorized' ? new Error('The server refused this token') : refusal;
    });
    onToken();
  };
  return (
    <main class="sign-in">
      <Form class="card stack" onSubmit={(read) => start(() => signIn(read('token')))}>
        <h1>indextable</h1>
        <label class="field">
          Token
          <input name="token" type="password" required autofocus pattern="\s*[!-~]+\s*" />
        </label>
        <p class="muted">This server was started with a token. It is kept until you close the tab.</p>
        <Failure error={error} />
        <button class="primary">Open the console</button>
      </Form>
    </main>
  );
}
