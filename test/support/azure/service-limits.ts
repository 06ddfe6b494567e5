const MOST = { requestBytes: 4 * 1024 * 1024, entityBytes: 1024 * 1024, properties: 255, comparisons: 15 };

/** The error code with which the real service refuses a request that Azurite takes. */
export function limitPassedBy(filter: string, body: Buffer): string | undefined {
  if (body.length > MOST.requestBytes) return 'RequestBodyTooLarge';
  const comparisons = filter.replace(/'[^']*'/g, '').match(/ (eq|ne|gt|ge|lt|le) /g) ?? [];
  if (comparisons.length > MOST.comparisons) return 'InvalidInput';
  for (const line of String(body).split('\r\n')) {
    if (!line.startsWith('{')) continue;
    const entity: Record<string, unknown> = JSON.parse(line);
    const names = Object.keys(entity).filter((name) => !name.includes('@'));
    if (names.length > MOST.properties) return 'TooManyProperties';
    if (names.reduce((sum, name) => sum + bytesOf(entity, name), 0) > MOST.entityBytes) return 'EntityTooLarge';
  }
  return undefined;
}

/** The service counts two bytes for each unit of a text. */
function bytesOf(entity: Record<string, unknown>, name: string): number {
  const text = String(entity[name]);
  const isBinary = entity[`${name}@odata.type`] === 'Edm.Binary';
  return 12 + 2 * name.length + (isBinary ? Buffer.byteLength(text, 'base64') : 2 * text.length);
}
