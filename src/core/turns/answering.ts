import type { Tab } from '../tabs/tab.js';
import type { TabWorker } from './worker.js';

const HOLDER = 'the answer to a dialog';

/** Keeps the queue from typing while a dialog is answered. Returns the function that undoes that, or undefined if it is typing. */
export function inputForAnswer(tab: Tab, worker: TabWorker): (() => void) | undefined {
  // A dialog that opens in mid-delivery leaves the lease with a message that types nothing until it has closed.
  if (!worker.lease.take(HOLDER) && tab.status.hold !== 'dialog') return undefined;
  return () => {
    worker.lease.release(HOLDER);
    worker.kick();
  };
}
