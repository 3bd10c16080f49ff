import type { Ledger } from '../../core/messages/ledger.js';
import { willRelaunch } from '../../core/messages/relaunching.js';
import type { Tab } from '../../core/tabs/tab.js';
import type { Need } from '../../protocol/events.js';
import { HOLDS, type Hold } from '../../protocol/holds.js';
import type { ReportedTab } from '../../protocol/report.js';
import type { SurveyView } from '../../protocol/surveys.js';
import { isoTime } from '../../protocol/views.js';
import { hasDied } from '../events/failure.js';
import type { Needs } from '../events/needs.js';
import { howToSignIn, questionOf, wordingOf } from '../events/wording.js';

const PASSING_FAULT_MS = 10_000;

type Problem = ReportedTab['problems'][number];
type TabNeed = Exclude<Need, 'survey'>;

/** What the report knows of a tab beyond its status. */
interface Facts {
  need: TabNeed | null;
  hold: Hold | null;
  surveys: SurveyView[];
  /** When it was first seen doing what it does now, by this daemon or an earlier one. */
  since: number | undefined;
  /** The reader's workspace is the tab's, so its name reaches it. */
  near: boolean;
}

function remedyFor(tab: Tab, need: TabNeed, { hold, near }: Facts): string {
  const named = `-t ${near && /^[\w@][\w@.-]*$/.test(tab.name) ? tab.name : tab.id}`;
  if (need === 'dialog') return 'answer it with `cs inbox`, or in the tab';
  if (need === 'rate-limit') return `add credit or change the plan, then \`cs queue resume ${named}\``;
  if (need === 'exited') return `\`cs terminal restart ${named} --resume\``;
  if (need === 'loop') return `go on with \`cs queue resume ${named}\`, or stop with \`cs queue clear ${named}\``;
  if (tab.signedOut)
    return `${howToSignIn(tab)}, or renew its key; it then goes on by itself, or at once with \`cs queue resume ${named}\``;
  if (tab.noAnswer)
    return `wait for the vendor, or end the turn with \`cs terminal restart ${named} --resume --keep-queue\``;
  return HOLDS[hold ?? 'busy'].release;
}

/** Unlike a notification, the report names a hold however young it is, and a death however old. */
export function needOf(tab: Tab, hold: Hold | null, needs: Needs, ledger: Ledger): TabNeed | null {
  if (hasDied(tab.record) && !willRelaunch(tab, ledger)) return 'exited';
  const hasLasted = hold === 'faulty' && Date.now() - (tab.fault?.since ?? 0) > PASSING_FAULT_MS;
  return needs.apartFromSurveys(tab) ?? (hasLasted || (hold && HOLDS[hold].needsPerson === 'always') ? 'hold' : null);
}

/** What a person has to do something about in a tab. */
export function problemsOf(tab: Tab, facts: Facts): Problem[] {
  const { need, hold, surveys } = facts;
  const { gone, exit } = tab.record;
  if (gone?.lost)
    return [{ need: 'lost', text: 'was lost with its tmux server', remedy: '`cs restore`', since: isoTime(gone.at) }];
  if (gone) return [];
  const problems = surveys
    .filter(({ tab_id }) => tab_id === tab.id)
    .map((survey): Problem => {
      const text = `has a question from ${survey.from}: ${questionOf(survey)}`;
      return { need: 'survey', text, remedy: 'answer it with `cs inbox`', since: survey.asked_at };
    });
  if (!need) return problems;
  const { what, detail } = wordingOf(tab, need, hold);
  const since =
    need === 'exited' ? exit?.at : ((tab.signedOut ? tab.record.limit?.began : tab.noAnswer?.since) ?? facts.since);
  const text = detail ? `${what}: ${detail}` : what;
  return [{ need, text, remedy: remedyFor(tab, need, facts), since: since ? isoTime(since) : null }, ...problems];
}
