export interface Check {
  name: string;
  status: 'ok' | 'warn' | 'fail';
  /** For anything but `ok`, the cause and the remedy. */
  detail: string;
}
