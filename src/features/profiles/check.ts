// Tries a profile on its agent, or on a saved screen. It sends no prompt.
import { classify, type Observation } from '../../agents/classify.js';
import { findComposer, holdsOnly } from '../../agents/composer.js';
import { type Fault, whyNoComposer, whyNotEmpty } from '../../agents/diagnosis.js';
import { recognises } from '../../agents/identify.js';
import type { Profile, ScreenRules } from '../../agents/profile.js';
import { parseRows, type Screen } from '../../agents/screen.js';
import type { Snapshot } from '../../core/tabs/snapshot.js';
import { CsError } from '../../protocol/errors.js';
import type { Observed, Trial } from '../../protocol/methods/profiles.js';
import { PROBE } from '../../protocol/text.js';
import type { Prober } from './probing.js';

const START_MS = 60_000;
/** A screen that has been still for this long is all that the agent will draw. */
const GIVEN_UP_MS = 8000;
const STILL_MS = 2000;
const LONG_PASTE = `${PROBE}\n`.repeat(14) + PROBE;

const trialOf = (step: string, fault: Fault | undefined): Trial => ({
  step,
  rule: fault?.rule ?? null,
  detail: fault?.detail ?? null,
});

function rulesOf({ name, screen }: Profile): ScreenRules {
  if (screen) return screen;
  throw new CsError('failed', `the profile ${name} has no screen rules to try; \`cs profile learn\` makes some`);
}

/** Undefined when it is read as `wanted`. */
function whyNot(wanted: string, observation: Observation, profile: Profile): Fault | undefined {
  const { activity, because } = classify(observation, profile);
  if (activity === wanted) return undefined;
  const detail = `it is read as ${activity}, as ${because}`;
  if (because.includes('title')) return { rule: `title.${activity === 'unknown' ? 'elsewhere' : activity}`, detail };
  if (activity === 'busy' || wanted === 'busy')
    return { rule: 'screen.busy_above, screen.busy_below or title.busy', detail };
  return { rule: [activity, wanted].includes('dialog') ? 'screen.dialog' : 'screen.elsewhere', detail };
}

function whyNotShown(text: string, screen: Screen, rules: ScreenRules, rule: string): Fault | undefined {
  const composer = findComposer(screen, rules);
  if (!composer) return whyNoComposer(screen, rules);
  return holdsOnly(composer, text, rules)
    ? undefined
    : { rule, detail: `the probe is read as ${JSON.stringify(composer.text.slice(0, 60))}` };
}

export function checkScreen({ screen: drawn, cursor, title, composer, activity }: Observed, profile: Profile): Trial[] {
  const rules = rulesOf(profile);
  const screen = { rows: parseRows(drawn), cursor };
  const observation = {
    screen,
    title,
    reports: [],
    quietMs: activity === 'busy' ? 0 : Number.POSITIVE_INFINITY,
    identified: true,
  };
  if (activity === 'dialog') return [trialOf('its dialog is seen', whyNot(activity, observation, profile))];
  const found = findComposer(screen, rules);
  const fault = !found ? whyNoComposer(screen, rules) : composer === 'text' ? undefined : whyNotEmpty(screen, rules);
  const first = trialOf('its composer is read', fault);
  return fault
    ? [first]
    : [first, trialOf('its state is read', whyNot(activity === 'busy' ? activity : 'idle', observation, profile))];
}

/** Stops at the first step that fails, as a later one would type into a screen that it cannot read. */
export async function checkAgent(prober: Prober, profile: Profile): Promise<Trial[]> {
  const rules = rulesOf(profile);
  const isSettled = ({ observation: { screen, quietMs } }: Snapshot) =>
    screen.rows.some(({ text }) => text) && quietMs >= (findComposer(screen, rules)?.empty ? STILL_MS : GIVEN_UP_MS);
  const { foreground, observation } = (await prober.until(isSettled, START_MS)) ?? (await prober.look());
  if (classify(observation, profile).activity === 'dialog')
    throw new CsError(
      'failed',
      `${profile.name} shows a dialog, perhaps about trusting this folder; answer it in a tab, and check again with -t`,
    );
  const programs = foreground.map(({ argv }) => argv.slice(0, 2).join(' ')).join(', ');
  const pasted = async (text: string, rule: string) => {
    const fault = whyNotShown(text, await prober.paste(text), rules, rule);
    await prober.erase();
    return fault;
  };
  const steps: Record<string, () => Promise<Fault | undefined> | Fault | undefined> = {
    'its process is known': () =>
      foreground.some(({ argv }) => recognises(profile, argv))
        ? undefined
        : { rule: 'program', detail: `it matches none of ${programs}` },
    'its empty composer is found': () => whyNotEmpty(observation.screen, rules),
    'it is seen to be idle': () => whyNot('idle', observation, profile),
    'a draft is read': () => pasted(PROBE, 'screen.margin'),
    'a draft of two lines is read': () => pasted(`${PROBE}\n${PROBE}`, 'screen.continuation'),
    'a long paste is known': () => pasted(LONG_PASTE, 'screen.paste_label'),
  };
  const trials: Trial[] = [];
  for (const [step, attempt] of Object.entries(steps)) {
    trials.push(trialOf(step, await attempt()));
    if (trials.at(-1)?.rule) break;
  }
  return trials;
}
