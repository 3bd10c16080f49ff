import { quote } from 'shlex';
import type { Ledger } from '../../core/queue/ledger.js';
import { willRelaunch } from '../../core/queue/relaunching.js';
import type { Tab } from '../../core/tabs/tab.js';
import type { Need } from '../../protocol/events.js';
import { HOLDS, type Hold } from '../../protocol/holds.js';
import type { ReportedTab } from '../../protocol/report.js';
import type { SurveyView } from '../../protocol/surveys.js';
import { isoTime } from '../../protocol/views.js';
import { hasDied } from '../events/failure.js';
import type { Needs } from '../events/needs.js';
import { questionOf, wordingOf } from '../events/wording.js';

type Problem = ReportedTab['problems'][number];
type TabNeed = Exclude<Need, 'survey'>;

function remedyFor(tab: Tab, need: TabNeed, hold: Hold | null): string {
  const named = `-t ${quote(tab.name)}`;
  if (need === 'dialog') return 'answer it with `cs inbox`, or in the tab';
  if (need === 'rate-limit') return `add credit or change the plan, then \`cs queue resume ${named}\``;
  if (need === 'exited') return `\`cs terminal restart ${named} --resume\``;
  if (need === 'loop') return `go on with \`cs queue resume ${named}\`, or stop with \`cs queue clear ${named}\``;
  return HOLDS[hold ?? 'busy'].release;
}

/** Unlike a notification, the report names a hold however young it is, and a death however old. */
export function needOf(tab: Tab, hold: Hold | null, needs: Needs, ledger: Ledger): TabNeed | null {
  if (hasDied(tab.record) && !willRelaunch(tab, ledger)) return 'exited';
  return needs.apartFromSurveys(tab) ?? (hold && HOLDS[hold].needsPerson === 'always' ? 'hold' : null);
}

/** What a person has to do something about in a tab. */
export function problemsOf(tab: Tab, need: TabNeed | null, hold: Hold | null, surveys: SurveyView[]): Problem[] {
  const { gone, exit, limit } = tab.record;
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
  const since = { dialog: tab.stateSince, exited: exit?.at, 'rate-limit': limit?.since, hold: 0, loop: 0 }[need];
  const text = detail ? `${what}: ${detail}` : what;
  return [{ need, text, remedy: remedyFor(tab, need, hold), since: since ? isoTime(since) : null }, ...problems];
}
