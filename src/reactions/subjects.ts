import type { LogEvent } from '../log/event-log.js';

export const ANY_CATEGORY = '';

/** One kind of event that a reaction handles: a type as the log names it, in the streams of a category. */
export type Subject = { readonly category: string; readonly type: string };

export function isAbout({ category, type }: Subject, event: Pick<LogEvent, 'stream' | 'type'>): boolean {
  return type === event.type && (category === ANY_CATEGORY || event.stream.startsWith(`${category}-`));
}

export function isAmong(subjects: readonly Subject[], { category, type }: Subject): boolean {
  return subjects.some((each) => each.category === category && each.type === type);
}

// An ability is what a process needs for a piece of work. Its name is shown to people, and compared between processes.

export function abilityToHandle({ category, type }: Subject): string {
  return category === ANY_CATEGORY ? `a handler for ${type}` : `a handler for ${type} in "${category}"`;
}

export function abilityToSend(command: string): string {
  return `the command ${command}`;
}
