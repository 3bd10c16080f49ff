import { split } from 'shlex';
import { unless } from './system/expected.js';

/** shlex throws a plain Error, for an open quote or a last backslash. */
const unfinished = (error: unknown) => error instanceof Error && error.name === 'Error';

/** The words of a command line, or undefined when its quoting does not end. */
export const shellWords = (text: string): string[] | undefined => unless(unfinished, () => split(text));
