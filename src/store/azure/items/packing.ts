import { deflateRawSync, inflateRawSync } from 'node:zlib';
import type { Properties } from '../service/transaction.js';

/** The service takes 64 KiB in a property and 1 MiB in an entity. Azurite measures that in Base64. */
const PROPERTY_BYTES = 64 * 1024;
const ENTITY_BYTES = 11 * PROPERTY_BYTES;

/** Compresses a text into the binary properties of as many entities as it needs. */
export function pack(text: string): Properties[] {
  return slices(deflateRawSync(text, { level: 1 }), ENTITY_BYTES).map((bytes) =>
    Object.fromEntries(
      slices(bytes, PROPERTY_BYTES).map((part, at) => [
        `Packed${at}`,
        { type: 'Binary', value: part.toString('base64') },
      ]),
    ),
  );
}

export function unpack(entities: readonly object[]): string {
  const parts: Uint8Array[] = [];
  for (const entity of entities as readonly Record<string, Uint8Array | undefined>[]) {
    for (let at = 0; entity[`Packed${at}`]; at++) parts.push(entity[`Packed${at}`] as Uint8Array);
  }
  return inflateRawSync(Buffer.concat(parts)).toString();
}

/** The row key of one of the entities that hold a text. They sort in their order. */
export function nthKeyOf(start: string, at: number): string {
  return `${start}:${String(at).padStart(4, '0')}`;
}

export function keysStarting(start: string): { ge: string; lt: string } {
  return { ge: `${start}:`, lt: `${start};` };
}

function slices(bytes: Buffer, size: number): Buffer[] {
  return Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) => bytes.subarray(at * size, (at + 1) * size));
}
