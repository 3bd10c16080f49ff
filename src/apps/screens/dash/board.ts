import { pause } from '../../../base/system/async.js';
import type { Client } from '../../../client/client.js';
import { toWireError } from '../../../protocol/errors.js';
import type { Change, WatchedTab } from '../../../protocol/events.js';
import type { NodeView } from '../../../protocol/methods/nodes.js';
import type { RunView } from '../../../protocol/runs.js';
import type { SurveyView } from '../../../protocol/surveys.js';
import { LOCAL, type PoolView } from '../../../protocol/views.js';

const RETRY_MS = 3000;
const COUNT_GAP_MS = 200;
/** No event tells that a run was merged, stopped or held. */
const RUN_POLL_MS = 3000;

export interface Machine {
  name: string;
  tabs: Map<string, WatchedTab>;
  surveys: Map<string, SurveyView>;
  pools: PoolView[];
  runs: RunView[];
  /** Why it cannot be seen. Absent once it has answered. */
  trouble?: string;
}

/** The options that send a call to the machine of this name. */
export const on = (node: string): { node?: string } => (node === LOCAL ? {} : { node });

function apply(machine: Machine, change: Change): void {
  const { tabs, surveys } = machine;
  const put = (tab: WatchedTab) => tabs.set(tab.session_id, { ...tab, node: machine.name });
  switch (change.event) {
    case 'snapshot':
      machine.trouble = undefined;
      tabs.clear();
      surveys.clear();
      change.tabs.forEach(put);
      for (const survey of change.surveys) surveys.set(survey.id, survey);
      break;
    case 'tab.opened':
    case 'tab.changed':
      put(change.tab);
      break;
    case 'tab.closed':
    case 'tab.vanished':
    case 'tab.lost':
      tabs.delete(change.tab.session_id);
      break;
    case 'survey.opened':
      surveys.set(change.survey.id, change.survey);
      break;
    case 'survey.closed':
      surveys.delete(change.survey.id);
      break;
  }
}

/** The tabs and surveys of every machine, each followed on its own so that none can hold up another. */
export class Board {
  readonly machines = new Map<string, Machine>();
  /** The ids of this machine's tabs that `cs restore` would reopen. */
  readonly lost = new Set<string>();
  /** Ends the following of each node that is online. */
  private readonly followed = new Map<string, AbortController>();

  /** With `all`, every workspace and node; else the client's workspace. */
  constructor(
    private readonly client: Client,
    readonly all: boolean,
    private readonly changed: () => void,
    private readonly stop: AbortSignal,
  ) {}

  /** Resolves once this machine's tabs are known, and rejects if they cannot be. */
  async open(): Promise<void> {
    const { tabs } = await this.client.call('restore.list', { selector: {}, all: this.all });
    for (const { session_id } of tabs) this.lost.add(session_id);
    await new Promise<void>((answered) => void this.follow(LOCAL, this.stop, answered));
    if (this.all) void this.followNodes();
  }

  tabs(): WatchedTab[] {
    return [...this.machines.values()].flatMap(({ tabs, trouble }) => (trouble ? [] : [...tabs.values()]));
  }

  runs(): RunView[] {
    return [...this.machines.values()].flatMap(({ runs, trouble }) => (trouble ? [] : runs));
  }

  /** The oldest that is open on the tab. */
  surveyOf({ node, session_id }: WatchedTab): SurveyView | undefined {
    return [...(this.machines.get(node)?.surveys.values() ?? [])].find(({ tab_id }) => tab_id === session_id);
  }

  private async followNodes(): Promise<void> {
    const onEvent = (nodes: NodeView[]) => this.placeNodes(nodes.filter(({ name }) => name !== LOCAL));
    while (!this.stop.aborted) {
      await this.client.call('nodes.watch', {}, { signal: this.stop, onEvent }).catch(() => {});
      await pause(RETRY_MS, this.stop);
    }
  }

  private placeNodes(nodes: NodeView[]): void {
    for (const name of this.machines.keys()) {
      const node = nodes.find((candidate) => candidate.name === name);
      if (name === LOCAL || node?.status === 'online') continue;
      this.followed.get(name)?.abort();
      this.followed.delete(name);
      if (!node) this.machines.delete(name);
    }
    for (const { name, status, problem } of nodes) {
      if (status !== 'online')
        this.machines.set(name, {
          name,
          tabs: new Map(),
          surveys: new Map(),
          pools: [],
          runs: [],
          trouble: problem ?? 'connecting',
        });
      else if (!this.followed.has(name)) {
        const offline = new AbortController();
        this.followed.set(name, offline);
        void this.follow(name, AbortSignal.any([this.stop, offline.signal]));
      }
    }
    this.changed();
  }

  /** Reads its pools and runs. Changes that come in a burst share a count. */
  private counter(machine: Machine, signal: AbortSignal): () => void {
    let isDue = false;
    let poll: NodeJS.Timeout | undefined;
    const count = async () => {
      if (isDue || signal.aborted) return;
      isDue = true;
      await pause(COUNT_GAP_MS, signal);
      isDue = false;
      const [request, options] = [{ all: this.all }, { ...on(machine.name), signal }];
      // `follow` reports a machine that has gone offline.
      const [counted, listed] = await Promise.all([
        this.client.call('queue.pools', request, options).catch(() => {}),
        this.client.call('runs.list', request, options).catch(() => {}),
      ]);
      machine.pools = counted?.pools ?? [];
      machine.runs = listed?.runs.map((run) => ({ ...run, node: machine.name })) ?? [];
      clearTimeout(poll);
      if (machine.runs.length > 0) poll = setTimeout(count, RUN_POLL_MS).unref();
      this.changed();
    };
    return count;
  }

  private async follow(name: string, signal: AbortSignal, answered = () => {}): Promise<void> {
    const machine: Machine = { name, tabs: new Map(), surveys: new Map(), pools: [], runs: [], trouble: 'connecting' };
    this.machines.set(name, machine);
    const count = this.counter(machine, signal);
    const onEvent = (change: Change) => {
      apply(machine, change);
      if (change.event === 'snapshot' || change.event === 'message' || machine.pools.length > 0) count();
      if (name === LOCAL && change.event === 'tab.lost') this.lost.add(change.tab.session_id);
      else if ('tab' in change) this.lost.delete(change.tab.session_id);
      answered();
      this.changed();
    };
    while (!signal.aborted) {
      await this.client
        .call('events.watch', { selector: {}, all: this.all }, { ...on(name), signal, onEvent })
        .catch((error) => {
          machine.trouble = toWireError(error).message;
        });
      answered();
      this.changed();
      await pause(RETRY_MS, signal);
    }
  }
}
