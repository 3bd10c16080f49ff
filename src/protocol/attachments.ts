import { CsError } from './errors.js';

export const MAX_ATTACHMENT_BYTES = 32 * 1024 * 1024;

/** The formats that agents can look at, by their first bytes. */
const IMAGE_SIGNATURES = { png: /^\x89PNG\r\n/, jpg: /^\xff\xd8\xff/, gif: /^GIF8[79]a/, webp: /^RIFF.{4}WEBP/s };
export const SIGNATURE_BYTES = 12;

/** The usual extension, if the bytes are an image. */
export function imageType(bytes: Buffer): string | undefined {
  const start = bytes.toString('latin1', 0, SIGNATURE_BYTES);
  return Object.entries(IMAGE_SIGNATURES).find(([, signature]) => signature.test(start))?.[0];
}

export function checkAttachmentSize(source: string, size: number): void {
  if (size <= MAX_ATTACHMENT_BYTES) return;
  const limit = `${MAX_ATTACHMENT_BYTES / 1024 / 1024} MiB`;
  throw new CsError('usage', `${source} is over the limit of ${limit} for an attachment; send its path instead`);
}
