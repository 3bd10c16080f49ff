import { toWireError } from '../../../protocol/errors.js';

export interface Check {
  name: string;
  status: 'ok' | 'warn' | 'fail';
  /** For anything but `ok`, the cause and the remedy. */
  detail: string;
}

/** A fault is thrown. */
export type Finding = string | { warn: string };

export async function check(name: string, find: () => Finding | Promise<Finding>): Promise<Check> {
  try {
    const finding = await find();
    return typeof finding === 'string'
      ? { name, status: 'ok', detail: finding }
      : { name, status: 'warn', detail: finding.warn };
  } catch (error) {
    return { name, status: 'fail', detail: toWireError(error).message };
  }
}
