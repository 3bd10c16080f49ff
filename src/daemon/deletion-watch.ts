import { lstatSync } from 'node:fs';
import { Topic } from '../base/system/async.js';
import { outOfReach, unless } from '../base/system/expected.js';
import { CsError } from '../protocol/errors.js';
import type { StateLock } from './state-lock.js';

const CHECK_MS = 2000;
const TOUCH_MS = 60_000;

const inodeOf = (file: string) => unless(outOfReach, () => lstatSync(file).ino);

/** Watches the two things that can be deleted under a daemon: its socket and its state folder. */
export class DeletionWatch {
  /** Nobody can reach this daemon any more. */
  readonly socketLost = new Topic();
  readonly stateLost = new Topic<CsError>();
  private fault: CsError | undefined;

  constructor(private readonly state: StateLock) {}

  watch(socketFile: string): void {
    const own = inodeOf(socketFile);
    setInterval(() => {
      this.stateFault();
      if (own === undefined || inodeOf(socketFile) !== own) this.socketLost.emit();
    }, CHECK_MS);
    this.state.touch();
    setInterval(() => this.state.touch(), TOUCH_MS);
  }

  /** The error for a deleted state folder. It stays until the daemon stops, so that every later caller gets it. */
  stateFault(): CsError | undefined {
    if (this.fault) return this.fault;
    const status = this.state.status();
    if (status === 'held') return undefined;
    // Another daemon has the folder, and even an orderly shutdown would write there.
    if (status === 'taken') process.exit(0);
    this.fault = new CsError(
      'failed',
      `the state folder ${this.state.dir} was deleted under the daemon, with its tabs' records and queues; run \`cs daemon stop\`, and then \`cs terminal adopt\` takes the panes back`,
    );
    this.stateLost.emit(this.fault);
    return this.fault;
  }

  /** Runs a request, and fails it as soon as the state folder is found deleted. */
  guard<T>(run: () => Promise<T>): Promise<T> {
    const fault = this.stateFault();
    if (fault) return Promise.reject(fault);
    return new Promise((resolve, reject) => {
      const stopListening = this.stateLost.on(reject);
      run()
        .then(resolve, (error) => reject(this.stateFault() ?? error))
        .finally(stopListening);
    });
  }
}
