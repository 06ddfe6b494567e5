import type { JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import { Choice, NoSuch } from '../../parts/choice.js';
import { chosenOf, linkTo } from '../../place.js';
import type { ViewProps } from '../view.js';
import { CommandForm } from './command-form.js';

export function Dispatch({ definitions: { admin, commands }, place }: ViewProps): JSX.Element {
  const command = chosenOf(commands, place.get('command'));
  // Otherwise a deploy that puts another command first would change the form under the operator's hands.
  useEffect(
    () =>
      void (command && place.get('command') === undefined && location.replace(place.with({ command: command.name }))),
    [command, place],
  );
  return (
    <div class="card stack slim">
      <Choice
        label="Command"
        options={commands}
        chosen={command}
        linkOf={(name) => linkTo('dispatch', { command: name })}
      />
      {command ? (
        <CommandForm key={command.name} command={command} admin={admin} />
      ) : (
        <NoSuch kind="command" name={place.get('command')} />
      )}
    </div>
  );
}
