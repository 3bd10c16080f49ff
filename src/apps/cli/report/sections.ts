// What the top of a report says, whether as text or as Markdown.
import { basename } from 'node:path';
import { type Colour, STATE_COLOURS } from '../../../client/colours.js';
import { causeOf } from '../../../client/receipts.js';
import { HOLDS } from '../../../protocol/holds.js';
import type { Outcome, Overview, ReportedTab } from '../../../protocol/report.js';
import { LOCAL, type MessageView } from '../../../protocol/views.js';
import { flattened } from './cells.js';
import { clockOf, dayOf, hourAndMinute, lengthOf } from './figures.js';

export interface Entry {
  tab: string;
  text: string;
  remedy?: string;
  examples?: MessageView[];
  /** How many messages it stands for beyond its examples. */
  more?: number;
}

export interface Section {
  title: string;
  colour?: Colour;
  entries: Entry[];
  /** For all of its entries. */
  remedy?: string;
}

const EXAMPLES = 3;

const AFTER_FAILURE = '`cs queue retry ID` sends one again; `cs queue show ID` has it whole';

/** Makes the commands in a remedy reach the machine that the report is of. */
const onNode = (remedy: string, node = LOCAL) =>
  node === LOCAL
    ? remedy
    : remedy.replace(/`(cs (?:queue|terminal) [^`]*)`/g, (_, command) => `\`${command} --node ${node}\``);

const total = (counts: number[]) => counts.reduce((sum, count) => sum + count, 0);

/** A tab's name, after its project if the report covers several. */
export function labelsOf({ tabs }: Overview): Map<string, string> {
  const several = new Set(tabs.map(({ workspace }) => workspace)).size > 1;
  return new Map(
    tabs.map(({ session_id, name, workspace }) => [
      session_id,
      flattened(several ? `${basename(workspace)}/${name}` : name),
    ]),
  );
}

export function titleOf({ tabs, since, until }: Overview): string {
  const projects = new Set(tabs.map(({ workspace }) => workspace));
  const [only = ''] = projects;
  const subject = projects.size > 1 ? `${projects.size} projects` : flattened(basename(only));
  const [from, to] = [since, until].map((at) => `${dayOf(at)} ${hourAndMinute(at)}`);
  return `${subject ? `${subject}, ` : ''}${since > 0 ? `${from} to` : 'until'} ${to}`;
}

export const endedIn = ({ tabs }: Overview): number =>
  total(tabs.flatMap(({ outcomes }) => outcomes.map((o) => o.count)));

/** The whole report in one line. */
export function verdictOf(overview: Overview): string {
  const { tabs, left } = overview;
  const outcomes = tabs.flatMap((tab) => tab.outcomes);
  const count = (test: (outcome: Outcome) => boolean) => total(outcomes.filter(test).map((one) => one.count));
  const needy = tabs.filter(({ problems }) => problems.length > 0).length;
  const [answered, delivered] = [count((o) => o.state === 'answered'), count((o) => o.state === 'delivered')];
  const failed = count((one) => one.failed);
  const others = { answered, delivered, cancelled: endedIn(overview) - answered - delivered - failed };
  return [
    needy === 0 ? 'No tab needs you' : needy === 1 ? '1 tab needs you' : `${needy} tabs need you`,
    `${failed} failed`,
    `${left.length} left`,
    ...Object.entries(others).flatMap(([label, some]) => (some > 0 ? `${some} ${label}` : [])),
  ].join(', ');
}

export function causeOfEnding({ state, reason }: Pick<Outcome, 'state' | 'reason'>): string {
  if (reason) return `${state}: ${causeOf(reason)}`;
  return state === 'expired' ? 'expired before it could be sent' : state;
}

export const exampleOf = ({ branch, detail, text }: MessageView): string =>
  [branch && `[${branch.replace('cs/', '')}]`, detail && `(${detail})`, text].filter(Boolean).join(' ');

function waitOf({ state }: ReportedTab, [next]: MessageView[], now: number): string {
  if (state === 'lost') return ', until the tab is restored';
  const held = next?.hold;
  const time = next?.resumes_at;
  if (!held || held === 'busy') return '';
  return `${time ? `, until ${clockOf(Date.parse(time), now)}` : ''}: ${HOLDS[held]?.cause ?? held}`;
}

function leftIn(tab: ReportedTab, { left, until }: Overview): Omit<Entry, 'tab'>[] {
  const own = left.filter(({ tab_id }) => tab_id === tab.session_id);
  if (own.length === 0) return [];
  const [waiting, working] = [own.filter((m) => m.state === 'queued'), own.filter((m) => m.state !== 'queued')];
  const began = working[0]?.delivered_at;
  const wait = waitOf(tab, waiting.length > 0 ? waiting : working, until);
  const parts = [
    working.length > 0 && `${working.length} under way${began ? ` for ${lengthOf(until - Date.parse(began))}` : ''}`,
    waiting.length > 0 && `${waiting.length} waiting`,
  ];
  return [
    { text: parts.filter(Boolean).join(', ') + wait, examples: own.slice(0, EXAMPLES), more: own.length - EXAMPLES },
  ];
}

function failedIn({ session_id, outcomes }: ReportedTab, { failed }: Overview): Omit<Entry, 'tab'>[] {
  return outcomes
    .filter((outcome) => outcome.failed)
    .map((outcome) => {
      const { state, reason, count } = outcome;
      const examples = failed.filter((m) => m.tab_id === session_id && m.state === state && m.reason === reason);
      return { text: `${count} ${causeOfEnding(outcome)}`, examples, more: count - examples.length };
    });
}

const problemsIn = ({ problems, node }: ReportedTab, { until }: Overview): Omit<Entry, 'tab'>[] =>
  problems.map(({ text, remedy, since }) => ({
    text: `${text}${since ? ` (since ${clockOf(Date.parse(since), until)})` : ''}`,
    remedy: onNode(remedy, node),
  }));

/** Those that have anything to say, the most pressing first. */
export function sectionsOf(overview: Overview): Section[] {
  const labels = labelsOf(overview);
  const entries = (of: typeof leftIn) =>
    overview.tabs.flatMap((tab) => of(tab, overview).map((one) => ({ ...one, tab: labels.get(tab.session_id) ?? '' })));
  return [
    { title: 'Needs you', colour: STATE_COLOURS['needs you'], entries: entries(problemsIn) },
    {
      title: 'Failed',
      colour: STATE_COLOURS.failed,
      entries: entries(failedIn),
      remedy: onNode(AFTER_FAILURE, overview.tabs[0]?.node),
    },
    { title: 'Left', entries: entries(leftIn) },
  ].filter((section) => section.entries.length > 0);
}
