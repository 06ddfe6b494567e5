/** What a value is once it has been through JSON, with each big integer as text. */
export function asPlainJson(value: unknown): unknown {
  const text = JSON.stringify(value, (_, part: unknown) => (typeof part === 'bigint' ? String(part) : part));
  return JSON.parse(text ?? 'null');
}
