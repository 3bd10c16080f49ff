/** Every kind of failure a caller can act on, with the exit code that scripts see. */
export const EXIT_CODES = {
  failed: 1,
  'no-match': 1,
  forbidden: 1,
  /** The daemon is leaving; the client starts another and sends the request again. */
  restarting: 1,
  usage: 2,
  dismissed: 3,
  held: 4,
  'rate-limit': 69,
  'queue-full': 75,
  timeout: 124,
  'not-run': 125,
  interrupted: 130,
  'link-lost': 255,
} as const;

type ErrorKind = keyof typeof EXIT_CODES;

/** The next step, where it differs for an agent that has the MCP tools and cannot run commands. */
export interface Remedy {
  command: string;
  tool: string;
}

export interface WireError {
  kind: ErrorKind;
  /** One line: the cause, then the remedy. */
  message: string;
  /** The same in parts, where the remedy has two wordings. */
  problem?: string;
  remedy?: Remedy;
}

export class CsError extends Error {
  override readonly name = 'CsError';

  constructor(
    readonly kind: ErrorKind,
    readonly problem: string,
    readonly remedy?: Remedy,
  ) {
    super(remedy ? `${problem}; ${remedy.command}` : problem);
  }
}

/** By name, because each bundle has its own copy of the class. */
export function isCsError(error: unknown, kind?: ErrorKind): error is CsError {
  return error instanceof Error && error.name === 'CsError' && (!kind || (error as CsError).kind === kind);
}

export function errorCode(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

export function toWireError(error: unknown): WireError {
  if (isCsError(error)) {
    const { kind, message, problem, remedy } = error;
    return { kind, message, ...(remedy && { problem, remedy }) };
  }
  if (errorCode(error) === 'ENOSPC' || errorCode(error) === 'EDQUOT') {
    return { kind: 'failed', message: 'the disk is full, so this was not stored; free some space and try again' };
  }
  return { kind: 'failed', message: error instanceof Error ? error.message : String(error) };
}

export function fromWireError({ kind, message, problem = message, remedy }: WireError): CsError {
  return new CsError(kind in EXIT_CODES ? kind : 'failed', problem, remedy);
}

/** The same error, with `words` after its remedy. */
export function withSuffix({ kind, problem, remedy }: CsError, words: string): CsError {
  if (!remedy) return new CsError(kind, `${problem} ${words}`);
  return new CsError(kind, problem, { command: `${remedy.command} ${words}`, tool: `${remedy.tool} ${words}` });
}

export function inToolTerms(error: unknown): string {
  const { message, problem, remedy } = toWireError(error);
  return remedy ? `${problem}; ${remedy.tool}` : message;
}
