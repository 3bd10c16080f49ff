import { errorCode } from '../../protocol/errors.js';

type Expected = (error: unknown) => boolean;

const withCode =
  (...codes: string[]): Expected =>
  (error) =>
    codes.includes(errorCode(error) ?? '');

export const missing = withCode('ENOENT', 'ENOTDIR');

/** A file or process that is gone, or is not ours to see. Running out of descriptors or memory is not among these. */
export const outOfReach = withCode('ENOENT', 'ENOTDIR', 'EISDIR', 'EACCES', 'EPERM', 'ELOOP', 'ENAMETOOLONG', 'ESRCH');

/** Any failed system call, for work that may be left undone. */
export const refusedBySystem: Expected = (error) => error instanceof Error && 'syscall' in error;

export const malformed: Expected = (error) => error instanceof SyntaxError || error instanceof URIError;

/** Undefined when `run` fails in the expected way. Any other error is thrown. */
export function unless<T>(expected: Expected, run: () => T): T | undefined {
  try {
    return run();
  } catch (error) {
    if (expected(error)) return undefined;
    throw error;
  }
}

/** Undefined for text that is not JSON, such as a line that is still being written. */
export const parseJson = <T>(text: string): T | undefined => unless(malformed, () => JSON.parse(text));
