const isSpace = (byte = 0) => byte <= 0x20;
const isInsideCharacter = (byte = 0) => byte >> 6 === 0b10;
/** How far back to look for a better place to split. */
const REACH = 200;

/** Parts of about one size, and none over `most` bytes. None ends or starts with a space if that can be helped, as an agent may trim each. */
export function inParts(bytes: Buffer, most: number): Buffer[] {
  if (bytes.length <= most) return bytes.length > 0 ? [bytes] : [];
  const ideal = Math.ceil(bytes.length / Math.ceil(bytes.length / (most - REACH)));
  const ends = Array.from({ length: REACH }, (_, back) => ideal - back).filter((at) => !isInsideCharacter(bytes[at]));
  const end = ends.find((at) => !isSpace(bytes[at]) && !isSpace(bytes[at - 1])) ?? ends[0] ?? ideal;
  return [bytes.subarray(0, end), ...inParts(bytes.subarray(end), most)];
}
