/** What the gate sees in the pane. */
type GateHold =
  | 'starting'
  | 'busy'
  | 'dialog'
  | 'draft'
  | 'stuck'
  | 'copy-mode'
  | 'no-agent'
  | 'unrecognized'
  | 'typing'
  | 'elsewhere';
/** What keeps a message from the gate, whatever the pane shows. */
export type QueueHold =
  'rate-limit' | 'signed-out' | 'paused' | 'scheduled' | 'loop' | 'pool' | 'after' | 'faulty' | 'interrupted';
export type Hold = GateHold | QueueHold;

interface HoldRule {
  cause: string;
  release: string;
  /** Time under any but `never` counts towards `--max-hold` and a notification. */
  needsPerson: 'never' | 'if it lasts' | 'always';
  passedByNow: boolean;
  /** How long it can go unchecked while the tab prints nothing. */
  pollMs: number;
}

const ON_A_PERSON = { needsPerson: 'always', passedByNow: false, pollMs: 500 } as const;
const ON_A_CLOCK = { needsPerson: 'never', passedByNow: false, pollMs: 2000 } as const;

/** All that is known of each reason for a message to wait. */
export const HOLDS: Record<Hold, HoldRule> = {
  starting: {
    cause: 'the program is still starting',
    release: 'wait for it to take input',
    needsPerson: 'if it lasts',
    passedByNow: true,
    pollMs: 100,
  },
  busy: {
    cause: 'the tab is busy',
    release: 'wait for the turn or the output to end, or send with --now',
    needsPerson: 'never',
    passedByNow: true,
    pollMs: 400,
  },
  dialog: {
    ...ON_A_PERSON,
    cause: 'the agent is showing a dialog',
    release: 'answer it in the tab, or with `cs dialog answer`',
  },
  draft: { ...ON_A_PERSON, cause: 'unsent text is in the tab', release: 'send or clear that text' },
  stuck: {
    ...ON_A_PERSON,
    cause: 'an earlier message, whose ID `cs explain` gives, is still in the composer',
    release: 'send it with `cs queue retry ID`, or clear it with `cs queue cancel ID`',
  },
  'copy-mode': {
    ...ON_A_PERSON,
    cause: 'someone is scrolling the pane, or its input is off',
    release: 'leave copy mode, or turn input on with `tmux select-pane -e`',
  },
  'no-agent': {
    ...ON_A_PERSON,
    cause: 'no agent is running in the tab',
    release:
      'start one there, or teach cs one that it does not know with `cs profile learn`; a shell takes `cs terminal write --submit shell`',
  },
  unrecognized: {
    ...ON_A_PERSON,
    cause: "the screen is none that the agent's profile knows, or it has no profile",
    release: 'bring the agent back to its composer, or see `cs profile check`; `cs profile learn` makes a profile',
  },
  typing: {
    cause: 'someone is typing in the tab, or has just interrupted it',
    release: 'wait for them to stop',
    needsPerson: 'never',
    passedByNow: false,
    pollMs: 200,
  },
  elsewhere: {
    ...ON_A_PERSON,
    cause: "the agent shows something other than its conversation's composer, or is suspended",
    release: 'bring it back to that composer, with `fg` or `kill -CONT` if it is suspended',
  },

  'rate-limit': {
    ...ON_A_CLOCK,
    cause: 'the agent has met a usage limit',
    release: 'wait for the reset, or try sooner with `cs queue resume`',
  },
  'signed-out': {
    ...ON_A_PERSON,
    pollMs: ON_A_CLOCK.pollMs,
    cause: "the agent's vendor has refused its login",
    release: 'sign it in again, as `cs status` says; it then goes on by itself, or at once with `cs queue resume`',
  },
  scheduled: {
    ...ON_A_CLOCK,
    cause: 'its time has not come',
    release: 'wait, or send it sooner with `cs queue retry ID`',
  },
  paused: { ...ON_A_CLOCK, cause: 'the queue is paused', release: 'go on with `cs queue resume`' },
  loop: {
    ...ON_A_PERSON,
    cause: 'agents have sent each other so many messages that they may be going in circles',
    release: 'let them go on with `cs queue resume`, which only a person can, or stop them with `cs queue clear`',
  },
  pool: {
    ...ON_A_CLOCK,
    cause: 'no agent of its group has taken it yet',
    release: 'wait for one to be free, or open another in the group',
  },
  after: {
    ...ON_A_CLOCK,
    cause: 'a message that it comes after has not succeeded yet',
    release: 'wait for that one',
  },
  faulty: {
    cause: 'the tab cannot do its work for now',
    release: 'mend the cause; it is tried again by itself, or at once with `cs queue resume`',
    needsPerson: 'if it lasts',
    passedByNow: false,
    pollMs: 500,
  },
  interrupted: {
    ...ON_A_PERSON,
    cause: "a task's turn was interrupted, and the task goes on after the next one",
    release: 'tell the agent what to do, in the tab or with `cs task reply`, or stop it with `cs queue cancel`',
  },
};

export const mayNeedPerson = (hold: Hold | null | undefined): hold is Hold =>
  !!hold && HOLDS[hold].needsPerson !== 'never';
