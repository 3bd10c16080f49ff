import { MAX_FRAME_BYTES } from '../../protocol/limits.js';

const NEWLINE = 10;
/** How much of each end of an oversized line is searched for its id. */
const EDGE_BYTES = 1024;

const SCALAR = String.raw`\s*(?:-?\d+|"[^"\\\x00-\x1f]*")\s*`;
const FIELD = String.raw`\s*"\w+"\s*:${SCALAR}`;
const ID = String.raw`\s*"id"\s*:(${SCALAR})`;
// Clients put it before or after `params`, which may have an `id` of its own.
const ID_FIRST = new RegExp(String.raw`^\s*\{(?:${FIELD},)*?${ID},`);
const ID_LAST = new RegExp(String.raw`,${ID}(?:,${FIELD})*\}\s*$`);

export type RequestId = string | number | null;

function idOf(start: Buffer, end: Buffer): RequestId {
  const id = (ID_FIRST.exec(start.toString()) ?? ID_LAST.exec(end.toString()))?.[1]?.trim();
  if (id === undefined) return null;
  return id.startsWith('"') ? id.slice(1, -1) : Number(id);
}

async function* withLastNewline(input: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  yield* input;
  yield Buffer.from('\n');
}

/**
 * The input in whole lines, as the SDK copies all of an unfinished one each time more arrives.
 * It would hang up at one over the limit, so that goes to `refuse`.
 */
export async function* requestLines(
  input: AsyncIterable<Buffer>,
  refuse: (id: RequestId) => void,
): AsyncGenerator<Buffer> {
  let [held, size] = [[] as Buffer[], 0];
  for await (let chunk of withLastNewline(input)) {
    while (chunk.length > 0) {
      const piece = chunk.subarray(0, chunk.indexOf(NEWLINE) + 1 || chunk.length);
      chunk = chunk.subarray(piece.length);
      held.push(piece);
      size += piece.length;
      const oversized = size > MAX_FRAME_BYTES;
      if (oversized) {
        const all = Buffer.concat(held);
        held = [all.subarray(0, EDGE_BYTES), all.subarray(-EDGE_BYTES)];
      }
      if (piece.at(-1) !== NEWLINE) continue;
      if (oversized) refuse(idOf(...(held as [Buffer, Buffer])));
      else yield Buffer.concat(held);
      [held, size] = [[], 0];
    }
  }
}
