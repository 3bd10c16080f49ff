import type { Activity, Report } from './activity.js';
import { beforeCaret, isFullScreen } from './caret.js';
import {
  type Composer,
  endsInFrame,
  findComposer,
  findPlainComposer,
  isLeftBehind,
  withDrawnCaret,
} from './composer.js';
import type { Profile, ScreenRules } from './profile.js';
import { type Screen, textOf } from './screen.js';

export interface Observation {
  screen: Screen;
  title: string;
  /** From its status file and OSC 7501. */
  reports: Report[];
  /** Time since visible output. */
  quietMs: number;
  /** The program has turned bracketed paste on. Undefined when its start was not seen. */
  takesPastes?: boolean;
  /** The agent is known by its process, and not merely supposed. */
  identified?: boolean;
}

export interface Reading {
  activity: Activity | 'unknown';
  composer?: Composer;
  /** With no screen rules: there are words between a prompt's sign and the caret. */
  mayHoldDraft?: boolean;
  /** The composer is drawn but the agent shows that it is still loading. */
  loading?: boolean;
  /** Something other than the conversation's composer has the keyboard, so `composer` is absent. */
  elsewhere?: boolean;
  /** The composer has no caret, as happens when the terminal has lost focus. */
  mayLackFocus?: boolean;
  reports: Report[];
  because: string;
}

/** A busy screen animates: the longest gap measured, in claude's tool runs, is 1.15 s. */
export const STILL_SCREEN_MS = 1500;
/** How far over the composer a status line can be. */
const STATUS_ROWS = 5;

/** The shapes of a question, whatever its words: a marked choice, or the keys that answer. */
const ANY_DIALOG = [
  /^[ \xa0│┃|]*[❯›>●◉▶→]\s+\d+[.)]\s/mu,
  /^[ \xa0│┃|]*1[.)]\s.*\n(.*\n){0,3}[\s│┃|❯›>●]*2[.)]\s/mu,
  /[[(]y(es)?\/no?[\])]/i,
  /\[y\] \w+.*\[n\] \w/i,
  /\b(enter|return)\s+(to\s+)?(confirm|continue|select|accept|approve|submit)/i,
];

const WORDS_AFTER_SIGN = /^[\s│┃]*[>❯›»*│┃]\s+[^\s>❯›»*]/u;

/** How far from the bottom a view names itself and its keys. */
const LAST_ROWS = 3;
/** The shapes of any view: the key that leaves it, in its footer or at the far end of its heading. */
const ANY_VIEW = /\besc(ape)? (to )?(close|cancel|back|return|dismiss|exit)\b/i;
const ANY_VIEW_HEADING = /\S {4,}esc( {4}|$)/m;

export function activityOfTitle(title: string, { title: rules }: Profile): Activity | undefined {
  return (['dialog', 'busy', 'idle'] as const).find((activity) => rules[activity]?.test(title));
}

export function activityOfState(state: string): Activity {
  if (state === 'blocked') return 'dialog';
  return state === 'working' ? 'busy' : 'idle';
}

export function looksLikeDialog({ rows, cursor }: Screen, rules?: ScreenRules): boolean {
  const text = textOf(rows);
  const caretOnChoice = /^[\s│┃|]*[❯›●]\s+\S/u.test(rows[cursor.y]?.text ?? '') && !cursor.visible;
  return caretOnChoice || [rules?.dialog, ...ANY_DIALOG].some((rule) => rule?.test(text));
}

/** The rows that a view draws for itself, as opposed to those of the conversation, which can quote anything. */
function ownRows({ rows, cursor }: Screen, composer: Composer | undefined): string {
  if (composer) return `${composer.hint}\n${composer.below}`;
  return textOf([...rows.slice(cursor.y, cursor.y + 1), ...rows.filter((row) => row.text).slice(-LAST_ROWS)]);
}

export const asElsewhere = ({ reports }: Pick<Reading, 'reports'>, because: string): Reading => ({
  activity: 'unknown',
  elsewhere: true,
  reports,
  because,
});

/** No one signal is trusted alone: `idle` needs a composer on the screen and nothing that says otherwise. */
export function classify(observation: Observation, profile: Profile): Reading {
  const reading = read(observation, profile);
  if (profile.fault) return { activity: 'unknown', reports: reading.reports, because: profile.fault };
  const mayLackFocus =
    !reading.composer && profile.screen?.needsFocus && endsInFrame(observation.screen, profile.screen);
  return mayLackFocus ? { ...reading, mayLackFocus } : reading;
}

function read(observation: Observation, profile: Profile): Reading {
  const { screen, title, reports: own, quietMs, identified } = observation;
  const titled = activityOfTitle(title, profile);
  const reports = titled ? [...own, { source: 'title', activity: titled }] : own;
  const says = (activity: Activity) => reports.find((report) => report.activity === activity)?.source;
  const rules = profile.screen;
  const composer =
    rules && (findComposer(screen, rules) ?? (identified ? findPlainComposer(screen, rules) : undefined));
  const reading = (activity: Reading['activity'], because: string) => ({ activity, composer, reports, because });

  if (profile.title.elsewhere?.test(title)) return asElsewhere({ reports }, 'its title is that of another view');
  if (says('dialog')) return reading('dialog', `its ${says('dialog')} says so`);
  if (rules?.elsewhere?.test(ownRows(screen, composer))) return asElsewhere({ reports }, 'its screen is another view');
  if (!rules) {
    if (says('busy')) return reading('busy', `its ${says('busy')} says so`);
    if (quietMs < profile.quietMs) return reading('busy', 'its output has not gone quiet');
    if (!screen.cursor.visible && looksLikeDialog(screen)) return reading('dialog', 'its screen looks like a question');
    // The program would read a paste as keys.
    if (!screen.cursor.visible && observation.takesPastes === false)
      return reading('unknown', 'it has no caret, and takes no pastes');
    return {
      ...reading('idle', 'it is quiet'),
      mayHoldDraft: isFullScreen(screen) && WORDS_AFTER_SIGN.test(beforeCaret(screen)),
    };
  }
  if (!composer) {
    if (looksLikeDialog(screen, rules)) return reading('dialog', 'a question has taken the place of the composer');
    const named = ANY_VIEW.test(ownRows(screen, composer)) || ANY_VIEW_HEADING.test(textOf(screen.rows));
    if (named || isLeftBehind(screen, rules)) return asElsewhere({ reports }, 'a search or a menu has the keyboard');
    if (quietMs < profile.stillMs) return reading('busy', 'its screen is not still');
    const drawn = says('idle') && quietMs >= STILL_SCREEN_MS && withDrawnCaret(screen, rules);
    return drawn ? read({ ...observation, screen: drawn }, profile) : reading('unknown', 'the caret is in no composer');
  }

  const status = composer.above.filter((row) => row.text).slice(-STATUS_ROWS);
  if (reports.length === 0 && rules.dialog_above?.test(textOf(status.slice(-2)))) {
    return reading('dialog', 'a question is open over the composer');
  }
  if (says('busy')) return reading('busy', `its ${says('busy')} says so`);
  if (quietMs < profile.stillMs) return reading('busy', 'its screen is not still');
  const busyWords =
    rules.busy_below?.test(composer.below) || rules.busy_above?.test(`${textOf(status)}\n${composer.topRule ?? ''}`);
  // Busy words are taken for a quotation in a reply if the agent reports idle and the screen is still.
  if (busyWords && !(says('idle') && quietMs >= STILL_SCREEN_MS)) return reading('busy', 'its screen says so');
  const loading = reports.length === 0 && rules.starting_below?.test(composer.below.replaceAll('\n', ' '));
  return { ...reading('idle', 'the composer is on the screen and nothing says it is busy'), loading };
}
