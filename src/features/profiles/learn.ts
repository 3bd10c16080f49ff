// Learns a profile by trying an idle agent. The profile must read every screen of the trial correctly.
import { basename, dirname } from 'node:path';
import { beforeCaret, endsAtCaret } from '../../agents/caret.js';
import { looksLikeDialog } from '../../agents/classify.js';
import { type Composer, findComposer } from '../../agents/composer.js';
import { programOf } from '../../agents/identify.js';
import { HAS_WORDS, type LearnedRules, literally, placeholderFor, rulesFor } from '../../agents/learning.js';
import { type ScreenRules, screenRulesOf } from '../../agents/profile.js';
import { colourAt, type Screen } from '../../agents/screen.js';
import { isShell } from '../../base/system/processes.js';
import type { Snapshot } from '../../core/tabs/snapshot.js';
import { CsError } from '../../protocol/errors.js';
import { LEARNING_PROMPT, PROBE, squeeze } from '../../protocol/text.js';
import type { Prober } from './probing.js';

/** Every agent that was measured moves at least once in 1.5 s while it works. */
const STILL_MS = 2000;
const SUBMIT_DELAY_MS = 400;
const START_MS = 20_000;
const CHORD_MS = 3000;
const TURN_MS = 180_000;
const RELAYS = /^(ssh|mosh(-client)?|docker|podman|kubectl|sudo|su|tmux|screen|script)$/;
const LAUNCHERS = /^(npm|npx|pnpm|yarn|bunx|uvx?|env)\b/;
const NAMELESS = /^(index|main|cli|app|run|__main__)\.\w+$/;

const refusal = (why: string) =>
  new CsError('failed', `cs cannot make this agent safe, as ${why}; nothing was added to the config`);

/** A pattern for the path of the agent's program. */
function programIn({ foreground, shell }: Snapshot): string {
  const paths = foreground.flatMap((one) => (isShell(one) ? [] : (programOf(one.argv).at(-1) ?? [])));
  const path = paths.find((one) => !LAUNCHERS.test(basename(one)));
  if (shell || !path) throw new CsError('failed', 'that tab runs no agent; start it there, and wait for its composer');
  if (RELAYS.test(basename(path)))
    throw refusal(`it runs behind ${basename(path)}, which would be taken for it; run cs where the agent runs`);
  const own = NAMELESS.test(basename(path))
    ? `${basename(dirname(dirname(path)))}/${basename(dirname(path))}/${basename(path)}`.replace(/^(\.?\/)+/, '')
    : basename(path);
  return `(^|/)${literally(own)}$`;
}

/** Types nothing. Throws unless the agent looks idle, with a composer that can be learned. */
export async function firstLook(prober: Prober): Promise<{ program: string; idle: Screen; rules: LearnedRules }> {
  programIn(await prober.look());
  const hasDrawn = ({ observation }: Snapshot) => observation.screen.rows.some(({ text }) => text);
  const still = await prober.until((now) => hasDrawn(now) && now.observation.quietMs >= STILL_MS, START_MS);
  if (!still) throw refusal('its screen is never still, so its turns could not be told from its rest');
  const { screen, takesPastes } = still.observation;
  const rules = rulesFor(screen);
  const own = {
    ...screen,
    rows: screen.rows.map((row, y) => (Math.abs(y - screen.cursor.y) > 1 ? { ...row, text: '' } : row)),
  };
  if (looksLikeDialog(typeof rules === 'string' ? screen : own)) throw refusal('it shows a dialog; answer that first');
  if (typeof rules === 'string') throw refusal(`${rules}, or its caret does not follow typing`);
  if (takesPastes === false) throw refusal('it takes no bracketed paste, so a message would be read as keys');
  return { program: programIn(still), idle: screen, rules };
}

/** The colour of the text's second letter, since the caret may be drawn on the first. */
function colourOf(text: string, { rows, cursor }: Screen): string | undefined {
  const row = rows[cursor.y];
  const at = row?.text.indexOf(text.trim().slice(0, 4)) ?? -1;
  return row && at >= 0 ? colourAt(row, at + 1) : undefined;
}

class Lesson {
  private readonly placeholders = new Set<string>();

  constructor(
    private readonly prober: Prober,
    private shape: LearnedRules,
  ) {}

  get rules(): LearnedRules {
    return { ...this.shape, ...(this.placeholders.size > 0 && { placeholder: [...this.placeholders] }) };
  }

  composerOn(screen: Screen): Composer | undefined {
    return findComposer(screen, screenRulesOf(this.rules) as ScreenRules);
  }

  /** What shows in the composer is a placeholder if it makes way for the probe, and otherwise a draft. */
  async probe(idle: Screen): Promise<void> {
    const { prober } = this;
    const before = this.composerOn(idle);
    if (!before || HAS_WORDS.test(beforeCaret(idle))) throw refusal('its composer could not be found again');
    const typed = await prober.paste(PROBE);
    if (!endsAtCaret(typed, PROBE)) throw refusal('its caret does not follow typing');
    if (this.composerOn(typed)?.text.replace(/[\s\u200b]/g, '') !== PROBE)
      throw refusal('its composer is not empty; clear it first');
    if (!before.empty && before.text.trim()) {
      this.placeholders.add(placeholderFor(before.text));
      // A suggestion can say anything, but has the placeholder's colour.
      const faint = colourOf(before.text, idle);
      if (faint && faint !== colourOf(PROBE, typed)) this.shape = { ...this.shape, faint_colour: faint };
    }
    if (!this.composerOn(idle)?.empty) throw refusal('nothing tells its empty composer from one with a draft');
  }

  /** Checks that a multi-line draft is recognised when the caret is on an empty line. */
  async probeLines(): Promise<void> {
    const screen = await this.prober.paste(`\n${PROBE}\n`);
    const composer = this.composerOn(screen);
    const shown = squeeze(composer?.text ?? '').replaceAll('\u200b', '');
    if (composer?.empty || !shown.startsWith(PROBE)) throw refusal('a draft of several lines could not be read');
  }

  async erase(): Promise<void> {
    await this.prober.erase();
    const empty = await this.prober.until(({ observation }) => this.composerOn(observation.screen)?.empty, START_MS);
    if (!empty) throw refusal('its composer was not empty again after the probe');
  }

  /** Returns the screen on which it has come to rest. */
  async turn(): Promise<Screen> {
    const { prober } = this;
    const holdsPrompt = ({ observation }: Snapshot) =>
      squeeze(this.composerOn(observation.screen)?.text ?? '').startsWith(squeeze(LEARNING_PROMPT));
    await prober.paste(LEARNING_PROMPT);
    for (let chords = 0; ; chords++) {
      const ready = await prober.until(
        (now) => holdsPrompt(now) && now.observation.quietMs >= SUBMIT_DELAY_MS,
        CHORD_MS,
      );
      if (!ready || chords === 2) throw refusal('Enter does not submit its composer');
      await prober.submit('\r');
      if (await prober.until((now) => !holdsPrompt(now), START_MS / 2)) break;
    }
    prober.forget();
    const rest = await prober.until(
      ({ observation: { screen, quietMs } }) =>
        quietMs >= STILL_MS && (this.composerOn(screen) || looksLikeDialog(screen)),
      TURN_MS,
    );
    if (!rest || !this.composerOn(rest.observation.screen))
      throw refusal('it did not come back to its composer after the prompt');
    return rest.observation.screen;
  }
}

/** Returns the profile, as the config has it. */
export async function learn(prober: Prober, tell: (step: string) => unknown): Promise<object> {
  const { program, idle, rules } = await firstLook(prober);
  const lesson = new Lesson(prober, rules);
  tell('typing a probe');
  await lesson.probe(idle);
  await lesson.probeLines();
  await lesson.erase();
  tell('sending one prompt');
  const rest = await lesson.turn();
  tell('trying the profile');
  await lesson.probe(rest);
  await lesson.probeLines();
  await lesson.erase();
  return {
    program,
    still: `${STILL_MS}ms`,
    submit_delay: `${SUBMIT_DELAY_MS}ms`,
    settle: `${STILL_MS}ms`,
    screen: lesson.rules,
  };
}
