import type { Activity, Report } from './activity.js';
import { type Composer, findComposer } from './composer.js';
import type { Profile, ScreenRules } from './profile.js';
import { type Screen, textOf } from './screen.js';

export interface Observation {
  screen: Screen;
  title: string;
  /** From its status file and OSC 7501. */
  reports: Report[];
  /** Time since visible output. */
  quietMs: number;
}

export interface Reading {
  activity: Activity | 'unknown';
  composer?: Composer;
  /** The composer is drawn but the agent shows that it is still loading. */
  loading?: boolean;
  reports: Report[];
  because: string;
}

/** A busy screen animates: the longest gap measured, in claude's tool runs, is 1.15 s. */
const STILL_SCREEN_MS = 1500;
/** How far over the composer a status line can be. */
const STATUS_ROWS = 5;

/** The shapes of a question, whatever its words: a marked choice, or the keys that answer. */
const ANY_DIALOG = [
  /^[ \xa0│┃|]*[❯›>●◉▶→]\s+\d+[.)]\s/mu,
  /^[ \xa0│┃|]*1[.)]\s.*\n(.*\n){0,3}[\s│┃|❯›>●]*2[.)]\s/mu,
  /[[(]y(es)?\/no?[\])]/i,
  /\b(enter|return)\s+(to\s+)?(confirm|continue|select|accept|approve|submit)/i,
];

export function activityOfTitle(title: string, { title: rules }: Profile): Activity | undefined {
  return (['dialog', 'busy', 'idle'] as const).find((activity) => rules[activity]?.test(title));
}

export function activityOfState(state: string): Activity {
  if (state === 'blocked') return 'dialog';
  return state === 'working' ? 'busy' : 'idle';
}

function looksLikeDialog({ rows, cursor }: Screen, rules: ScreenRules): boolean {
  const text = textOf(rows);
  const caretOnChoice = /^[\s│┃|]*[❯›●]\s+\S/u.test(rows[cursor.y]?.text ?? '') && !cursor.visible;
  return caretOnChoice || [rules.dialog, ...ANY_DIALOG].some((rule) => rule?.test(text));
}

/** No one signal is trusted alone: `idle` needs a composer on the screen and nothing that says otherwise. */
export function classify({ screen, title, reports: own, quietMs }: Observation, profile: Profile): Reading {
  const titled = activityOfTitle(title, profile);
  const reports = titled ? [...own, { source: 'title', activity: titled }] : own;
  const says = (activity: Activity) => reports.find((report) => report.activity === activity)?.source;
  const rules = profile.screen;
  const composer = rules && findComposer(screen, rules);
  const reading = (activity: Reading['activity'], because: string) => ({ activity, composer, reports, because });

  if (says('dialog')) return reading('dialog', `its ${says('dialog')} says so`);
  if (!rules) {
    if (says('busy')) return reading('busy', `its ${says('busy')} says so`);
    return quietMs < profile.quietMs
      ? reading('busy', 'its output has not gone quiet')
      : reading('idle', 'it is quiet');
  }
  if (!composer) {
    if (looksLikeDialog(screen, rules)) return reading('dialog', 'a question has taken the place of the composer');
    return reading('unknown', 'the caret is in no composer');
  }

  const status = composer.above.filter((row) => row.text).slice(-STATUS_ROWS);
  if (reports.length === 0 && rules.dialog_above?.test(textOf(status.slice(-2)))) {
    return reading('dialog', 'a question is open over the composer');
  }
  if (says('busy')) return reading('busy', `its ${says('busy')} says so`);
  const busyWords = rules.busy_below?.test(composer.below) || rules.busy_above?.test(textOf(status));
  // Those words may be a reply's. They are, if the agent says it is idle and nothing moves.
  if (busyWords && !(says('idle') && quietMs >= STILL_SCREEN_MS)) return reading('busy', 'its screen says so');
  const loading = reports.length === 0 && rules.starting_below?.test(composer.below.replaceAll('\n', ' '));
  return { ...reading('idle', 'the composer is on the screen and nothing says it is busy'), loading };
}
