import { useMutation } from '@tanstack/preact-query';
import type { JSX } from 'preact';
import { Form } from '../parts/form.js';
import { Failure } from '../parts/notices.js';
import { send, setToken, type ApiError } from '../server/api.js';
import { refresh } from '../server/cache.js';

export function SignIn(): JSX.Element {
  const { mutate, error } = useMutation({ mutationFn: signIn });
  return (
    <main class="sign-in">
      <Form class="card stack" onSubmit={(read) => mutate(read('token'))}>
        <h1>indextable</h1>
        <label class="field">
          Token
          <input name="token" type="password" required autofocus pattern="\s*[!-~]+\s*" />
        </label>
        <p class="muted">This server was started with a token. It is kept until you sign out or close the tab.</p>
        <Failure error={error} />
        <button class="primary">Open the console</button>
      </Form>
    </main>
  );
}

async function signIn(token: string): Promise<void> {
  setToken(token.trim());
  await send({ path: 'definitions' }).catch((refusal: ApiError) => {
    throw refusal.code === 'unauthorized' ? new Error('The server refused this token') : refusal;
  });
  await refresh();
}
