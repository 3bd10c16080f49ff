import * as z from 'zod';
import { pause } from '../../../base/system/async.js';
import type { Client } from '../../../client/client.js';
import { CsError } from '../../../protocol/errors.js';
import { askSurvey } from '../../../protocol/methods/surveys.js';
import { MAX_SURVEY_OPTIONS, type SurveyOutcome } from '../../../protocol/surveys.js';
import { randomId } from '../../../protocol/text.js';
import { type Context, handleOf, type Resume, type Tool, tabId, timeoutMs, tool, within } from '../tool.js';

/** A survey lives only while a call waits on it, so this process holds that call between the agent's. */
const asked = new Map<string, Promise<SurveyOutcome>>();

/** The caller's own tab, else the workspace's first. */
async function nearestTab(client: Client): Promise<string> {
  if (client.caller.tabId) return client.caller.tabId;
  const { tabs } = await client.call('tabs.list', {});
  const tab = tabs.find(({ pane }) => pane === client.caller.pane) ?? tabs[0];
  if (tab) return tab.session_id;
  throw new CsError(
    'no-match',
    'no live terminal session matched: this workspace has no tab to ask on; ask in your reply',
  );
}

async function outcomeOf(key: string, ms: number, context: Context): Promise<unknown> {
  const survey = asked.get(key);
  if (!survey) throw new CsError('failed', 'that survey closed with the server that raised it; call ask_human again');
  const aborted = (signal: AbortSignal) => pause(Infinity, signal).then(() => Promise.reject(signal.reason));
  const outcome = await within(ms, context, (signal) => Promise.race([survey, aborted(signal)]));
  return outcome ? { status: 'completed', ...outcome } : { status: 'timed_out', handle: handleOf('survey', key) };
}

const { title, body, options } = askSurvey.shape;

export const humanTools: Tool[] = [
  tool({
    name: 'ask_human',
    description:
      'Ask the person a question in a popup, and wait for the answer. `outcome` is "answered" (see `label`), "followup" (read the file at `followup`) or "dismissed". On "timed_out" the question stays open: go on with `wait`, and do not ask again.',
    effect: 'adds',
    input: z.object({
      title: title.describe('A short heading'),
      body: body.describe('The question, in markdown'),
      options: options.describe(`1 to ${MAX_SURVEY_OPTIONS} answers to choose from`),
      followup: z.boolean().optional().describe('Also let the person write a free answer'),
      park: z.boolean().optional().describe('If nobody is attached, notify and wait instead of failing'),
      id: tabId.optional().describe("The tab in whose tmux session to ask (default: the caller's)"),
      timeout_ms: timeoutMs(),
    }),
    async run({ id, timeout_ms, ...question }, context) {
      const selector = { name: id ?? (await nearestTab(context.client)) };
      const withdrawn = new AbortController();
      const key = randomId();
      asked.set(key, context.client.call('surveys.ask', { selector, ...question }, { signal: withdrawn.signal }));
      // Withdraws the survey if the call is cancelled before the agent has a handle for the answer.
      return outcomeOf(key, timeout_ms, context).catch((error) => {
        withdrawn.abort();
        asked.delete(key);
        throw error;
      });
    },
  }),
];

/** By the kind that their handles start with. */
export const humanResumes: Record<string, Resume> = {
  survey: ([key = ''], ms, context) => outcomeOf(key, ms, context),
};
