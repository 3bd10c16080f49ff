import * as z from 'zod';
import { CsError } from '../../../protocol/errors.js';
import { messageText, name, withoutNul } from '../../../protocol/methods/define.js';
import type { PresetView, Subshell } from '../../../protocol/methods/subshells.js';
import { LOCAL } from '../../../protocol/views.js';
import { largestFitting } from '../room.js';
import { type Context, type Tool, tabId, tool, UNTRUSTED, within } from '../tool.js';

const PROMPT_WAIT_MS = 15_000;

export async function subshellNamed(id: string, { client, signal }: Context): Promise<Subshell> {
  const [subshell] = await client.call('subshells.list', { name: id }, { signal });
  if (subshell) return subshell;
  throw new CsError('no-match', `no live terminal session matched: no tab "${id}"; list_subshells shows them`);
}

/** For calls that name no tab, and so are not taken to its machine by themselves. */
export const onNode = (nodeId: string | undefined): { node?: string } => ({
  node: nodeId === LOCAL ? undefined : nodeId,
});

/** What an agent may launch is for the user to say, in a preset. */
function checkLaunch(harness: string | undefined, preset: PresetView | undefined, presets: PresetView[]): void {
  if (harness === undefined || harness === (preset?.harnessId ?? 'terminal')) return;
  if (preset)
    throw new CsError(
      'usage',
      `the preset "${preset.name}" runs ${preset.harnessId}, not ${harness}; leave harness out`,
    );
  const fitting = presets.filter(({ harnessId }) => harnessId === harness).map((one) => one.name);
  const remedy =
    fitting.length > 0
      ? `pass one of ${fitting.join(', ')}`
      : `ask the user to add one for ${harness} to the cs config`;
  throw new CsError('forbidden', `without a preset only harness "terminal" is allowed; ${remedy}`);
}

const createSubshell = tool({
  name: 'create_subshell',
  description:
    'Open a tab: a shell, or an agent from a preset (see list_presets). It outlives you, so terminate_subshell or delete_subshell it when done. promptDelivered false means the prompt is still queued: do not send it again.',
  effect: 'destroys',
  input: z.object({
    name: name.optional().describe('A name in use gets a suffix'),
    node: name.optional().describe('A machine from list_nodes. Default: this one'),
    harness: name.optional().describe('"terminal", unless a preset is given'),
    preset: name.optional(),
    working_dir: withoutNul.max(4096).optional().describe("Default: the preset's, else that machine's home"),
    prompt: messageText.optional().describe('Entered once the program is ready'),
    prompt_mode: z.enum(['append', 'replace']).optional().describe("After the preset's prompt (default), or instead"),
  }),
  async run(input, context) {
    const { client } = context;
    const presets = await client.call('presets.list', {});
    const preset = presets.find((one) => one.name === input.preset);
    if (preset || input.preset === undefined) checkLaunch(input.harness, preset, presets);
    const where = onNode(input.node ?? preset?.nodeId);
    const request = {
      name: input.name,
      preset: input.preset,
      path: input.working_dir || (preset?.workingDir ? undefined : '~'),
      prompt: input.prompt,
      promptMode: input.prompt_mode,
      // In a tab, the daemon has the user's whole environment, of which an agent may have passed on little.
      callerEnv: client.caller.tabId ? undefined : (process.env as Record<string, string>),
      byAgent: true,
    };
    const { tab, promptId } = await client.call('tabs.new', request, where);
    const waited =
      promptId === null
        ? undefined
        : await within(PROMPT_WAIT_MS, context, (signal) =>
            client.call('queue.wait', { ids: [promptId], until: 'delivery' }, { ...where, signal }),
          );
    return { id: tab.session_id, name: tab.name, promptDelivered: Boolean(waited?.messages[0]?.delivered_at) };
  },
});

const byId = z.object({ id: tabId });

export const subshellTools: Tool[] = [
  createSubshell,
  tool({
    name: 'list_subshells',
    description: `List the tabs of this workspace and of every online node, each with its state and the bottom of its screen. ${UNTRUSTED}`,
    effect: 'reads',
    input: z.object({}),
    async run(_, { client, signal, room }) {
      const subshells = await client.call('subshells.list', {}, { signal });
      const longest = Math.max(0, ...subshells.map(({ preview }) => preview.length));
      return largestFitting(room, longest, (rows) =>
        subshells.map((one) => ({ ...one, preview: rows > 0 ? one.preview.slice(-rows) : [] })),
      );
    },
  }),
  tool({
    name: 'get_subshell',
    description: `One tab, as list_subshells shows it. ${UNTRUSTED}`,
    effect: 'reads',
    input: z.object({ id: tabId.optional(), name: tabId.optional() }),
    run(input, context) {
      const wanted = input.id ?? input.name;
      if (wanted === undefined) throw new CsError('usage', 'no tab is named; pass id or name');
      return subshellNamed(wanted, context);
    },
  }),
  tool({
    name: 'restart_subshell',
    description: "End a tab's program and launch it again, with the same id and log. Its queued messages are dropped.",
    effect: 'destroys',
    input: byId,
    async run({ id }, { client }) {
      const { tabs } = await client.call('tabs.restart', { selector: { name: id } });
      return { id: tabs[0]?.session_id };
    },
  }),
  tool({
    name: 'terminate_subshell',
    description: "Stop a tab's program. Its record and log are kept for seven days.",
    effect: 'destroys',
    input: byId,
    run: ({ id }, { client }) => client.call('tabs.terminate', { name: id }).then(() => ({ ok: true })),
  }),
  tool({
    name: 'delete_subshell',
    description: 'Close a tab, and discard its log and queue.',
    effect: 'destroys',
    input: byId,
    run: ({ id }, { client }) => client.call('tabs.close', { selector: { name: id } }).then(() => ({ ok: true })),
  }),
  tool({
    name: 'list_presets',
    description: "List the user's presets, from which create_subshell launches agents.",
    effect: 'reads',
    input: z.object({}),
    run: (_, { client }) => client.call('presets.list', {}),
  }),
  tool({
    name: 'list_nodes',
    description: 'List the machines on which create_subshell can open a tab.',
    effect: 'reads',
    input: z.object({}),
    async run(_, { client, signal }) {
      const nodes = await client.call('nodes.list', {}, { signal });
      return nodes.map(({ id, name, status, guest, problem }) => ({
        id,
        name,
        status,
        canLaunch: guest === null,
        problem,
      }));
    },
  }),
];
