import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import * as z from 'zod';
import { malformed, unless } from '../base/system/expected.js';
import { listDir } from '../base/system/files.js';
import { templatePath } from '../base/system/installation.js';
import { parseToml } from '../base/toml.js';
import { DURATION_FORMS, parseDuration } from '../protocol/duration.js';
import { CsError } from '../protocol/errors.js';
import { DRIVERS } from './drivers.js';
import { boundedPattern, trustedPattern } from './patterns.js';
import { overlay, type RunSettings, runSettings } from './run-settings.js';

const oneOrMany = z.union(
  [z.string().transform((one) => [one]), z.array(z.string())],
  'must be text or a list of text',
);

const compiles = (source: string) => unless(malformed, () => new RegExp(source, 'u')) !== undefined;
const patterns = oneOrMany.refine((sources) => sources.every(compiles), 'is not a valid regular expression');

export const duration = z
  .string()
  .refine((text) => parseDuration(text) !== undefined, `must be ${DURATION_FORMS}`)
  .transform((text) => parseDuration(text) ?? 0);

// docs/reference/configuration.md says what each rule means.
const TITLE_RULES = ['idle', 'busy', 'dialog', 'elsewhere'] as const;
// biome-ignore format: a list of words
const SCREEN_RULES = [
  'top', 'scrolled', 'prompt', 'plain_prompt', 'continuation', 'bottom', 'margin', 'mode', 'placeholder',
  'paste_label', 'empty_below', 'starting_below', 'busy_above', 'busy_below', 'mode_below', 'dialog', 'dialog_above',
  'elsewhere', 'faint_below', 'signature', 'reply', 'chrome', 'error', 'cut_off', 'cleared', 'retrying',
  'interrupted',
] as const;

const ruleShape = <Name extends string>(names: readonly Name[]) =>
  Object.fromEntries(names.map((name) => [name, patterns])) as Record<Name, typeof patterns>;

const screenSettings = z
  .strictObject({
    ...ruleShape(SCREEN_RULES),
    cursor: z.enum(['visible', 'any']),
    open_ended: z.boolean(),
    padding: z.tuple([z.int().min(0), z.int().min(0)]),
    inset: z.int().min(0),
    caption: z.boolean(),
    needs_focus: z.boolean(),
    faint_colour: z.string().regex(/^[\d;]+$/, 'must be a colour as a terminal is told it, such as "38;5;244"'),
  })
  .partial();

const keyBytes = z.string().regex(/^[^\0]+$/, 'must be the bytes that submit, such as "\\r"');

export const profileSettings = z
  .strictObject({
    extends: z.string(),
    /** Rules, such as "screen.busy_below", that take the place of the built-in ones instead of adding to them. */
    replace: oneOrMany,
    tested: z.string(),
    match: oneOrMany,
    program: patterns,
    editor: patterns,
    adapter: z.enum([...Object.keys(DRIVERS), 'none']),
    submit: keyBytes,
    other_submits: z.array(keyBytes),
    submit_delay: duration,
    longest_paste: z.int().min(1000),
    command_suffix: z.string().regex(/^[^\0]*$/),
    fresh: z.string().regex(/^\/[^\0\n]+$/, 'must be a command of the agent, such as "/clear"'),
    settle: duration,
    quiet: duration,
    still: duration,
    stall: duration,
    blank: duration,
    no_answer: duration,
    sign_in: z.string(),
    retry_start: z.boolean(),
    args: z.array(z.string()),
    if_in_help: z.array(z.string()),
    worktree_args: z.array(z.string()),
    begin_args: z.array(z.string()),
    resume_args: z.array(z.string()),
    continue_args: z.array(z.string()),
    run: runSettings,
    title: z.strictObject(ruleShape(TITLE_RULES)).partial(),
    screen: screenSettings,
  })
  .partial();

export type Settings = z.infer<typeof profileSettings>;
type Rules<Names extends readonly string[]> = Partial<Record<Names[number], RegExp>>;

export type ScreenRules = Rules<typeof SCREEN_RULES> & {
  prompt: RegExp;
  cursorVisible: boolean;
  openEnded: boolean;
  padding: [above: number, below: number];
  inset: number;
  caption: boolean;
  needsFocus: boolean;
  faintColour?: string;
};

export interface Profile {
  name: string;
  /** The settings that the profile is built from, in the config's form. */
  settings: Settings;
  tested?: string;
  /** Words of the foreground command line. */
  match: string[];
  /** The path of the program, or of the script that an interpreter runs. */
  program?: RegExp;
  /** The command line of the editor that it opens on a draft. */
  editor?: RegExp;
  /** Set when a pattern of the profile is unusable, so that none of its screen readings can be trusted. */
  fault?: string;
  /** The name of its driver, or `none`. */
  adapter: string;
  submit: string;
  /** Tried in turn when `submit` makes a new line. */
  otherSubmits: string[];
  submitDelayMs: number;
  /** Pasted after a one-line slash command, to keep the agent's menu of commands shut. */
  commandSuffix?: string;
  /** In bytes. A longer text is pasted in parts. */
  longestPaste?: number;
  /** Added in a task's worktree, unless the agent is known not to trust the project. */
  worktreeArgs?: string[];
  /** The agent's command for a new conversation. */
  fresh?: string;
  settleMs: number;
  quietMs: number;
  /** For an agent whose only sign of work is a changing screen: how long the screen must be still. */
  stillMs: number;
  /** How long it may take to show a paste, or to take it after the chord. */
  stallMs: number;
  /** How long it may show no sign of work between a prompt and its turn. */
  blankMs: number;
  /** How long it may wait for one answer of its model before it counts as limited or faulty. */
  noAnswerMs: number;
  /** How a person signs it in. */
  signIn?: string;
  /** The agent can fail to start merely because another is starting too. */
  retriesStart: boolean;
  /** Added when `cs` launches the agent. */
  args: string[];
  /** Flags that older versions refuse. */
  ifInHelp: string[];
  /** These start, and take up again, the conversation that `{conversation}` stands for. */
  beginArgs?: string[];
  resumeArgs?: string[];
  /** These take up the directory's newest conversation, when the tab's own is not known. */
  continueArgs?: string[];
  /** How `cs run` starts it. Without `confined`, it has no sandbox. */
  run: RunSettings;
  title: Rules<typeof TITLE_RULES>;
  /** Without screen rules, a message waits only for the output to stop. */
  screen?: ScreenRules;
}

type Sources<Name extends string> = Partial<Record<Name, string[]>>;

function compile(name: string, settings: Settings, builtIn: Set<string>, source: string): Profile {
  const { screen } = settings;
  let fault: string | undefined;
  function compileRule(key: string, sources: string[] = []): RegExp | undefined {
    const own = sources.filter((pattern) => !builtIn.has(pattern));
    if (own.length === 0) return sources.length > 0 ? trustedPattern(sources) : undefined;
    return boundedPattern(sources, () => {
      const cause = `the pattern ${own.map((pattern) => `'${pattern}'`).join(' or ')} takes too long to match`;
      fault ??= `${source}: agents.${name}.${key}: ${cause}; simplify it, so that no repeat is inside another`;
    });
  }
  const compileRules = <Name extends string>(table: string, names: readonly Name[], from?: Sources<Name>) =>
    Object.fromEntries(names.map((rule) => [rule, compileRule(table + rule, from?.[rule])])) as Rules<Name[]>;
  const rules = compileRules('screen.', SCREEN_RULES, screen);
  const { prompt } = rules;
  return {
    name,
    settings,
    get fault() {
      return fault;
    },
    tested: settings.tested,
    match: settings.match ?? (settings.program ? [] : [name]),
    ...compileRules('', ['program', 'editor'], settings),
    adapter: settings.adapter ?? 'none',
    submit: settings.submit ?? '\r',
    otherSubmits: settings.other_submits ?? [],
    submitDelayMs: settings.submit_delay ?? (prompt ? 0 : 150),
    longestPaste: settings.longest_paste,
    fresh: settings.fresh,
    commandSuffix: settings.command_suffix,
    settleMs: settings.settle ?? 1000,
    quietMs: settings.quiet ?? 1500,
    stillMs: settings.still ?? 0,
    stallMs: settings.stall ?? 10_000,
    blankMs: settings.blank ?? 0,
    noAnswerMs: settings.no_answer ?? 600_000,
    signIn: settings.sign_in,
    retriesStart: settings.retry_start ?? false,
    args: settings.args ?? [],
    ifInHelp: settings.if_in_help ?? [],
    worktreeArgs: settings.worktree_args,
    beginArgs: settings.begin_args,
    resumeArgs: settings.resume_args,
    continueArgs: settings.continue_args,
    run: settings.run ?? {},
    title: compileRules('title.', TITLE_RULES, settings.title),
    screen: prompt && {
      ...rules,
      prompt,
      cursorVisible: screen?.cursor === 'visible',
      openEnded: screen?.open_ended ?? false,
      padding: screen?.padding ?? [0, 0],
      inset: screen?.inset ?? 0,
      caption: screen?.caption ?? false,
      needsFocus: screen?.needs_focus ?? false,
      faintColour: screen?.faint_colour,
    },
  };
}

export const screenRulesOf = (screen: Settings['screen']): ScreenRules | undefined =>
  compile('', { screen }, new Set(), '').screen;

/** Patterns and `match` words add up; any other value takes the place of the earlier one. */
function merge(base: Settings, over: Settings): Settings {
  const addUp = <Table extends object>(
    prefix: string,
    keys: readonly (keyof Table & string)[],
    old?: Table,
    added?: Table,
  ) => {
    const kept = (key: keyof Table & string) => (over.replace?.includes(prefix + key) ? undefined : old?.[key]);
    const lists = keys.filter((key) => added?.[key]).map((key) => [key, [kept(key) ?? [], added?.[key]].flat()]);
    return { ...old, ...added, ...Object.fromEntries(lists) } as Table;
  };
  return {
    ...addUp<Settings>('', ['match', 'program', 'editor'], base, over),
    ...(base.run && over.run && { run: overlay(base.run, over.run) }),
    title: addUp('title.', TITLE_RULES, base.title, over.title),
    screen: addUp('screen.', SCREEN_RULES, base.screen, over.screen),
  };
}

const patternsOf = ({ program, editor, title, screen }: Settings): string[] =>
  [program, editor, ...Object.values(title ?? {}), ...SCREEN_RULES.map((rule) => screen?.[rule])].flatMap(
    (sources) => sources ?? [],
  );

function readBuiltIns(dir: string): Map<string, Settings> {
  const read = (file: string) => profileSettings.parse(parseToml(readFileSync(`${dir}/${file}`), file));
  const whole = (own: Settings) => (own.extends ? merge(read(`${own.extends}.toml`), own) : own);
  return new Map(listDir(dir).map((file) => [basename(file, '.toml'), whole(read(file))]));
}

export const builtInNames = (): string[] => listDir(templatePath('agents')).map((file) => basename(file, '.toml'));

/** The user's own profiles come first, so that theirs wins when two recognise a program. */
export function loadProfiles(user: Record<string, Settings>, source: string, dir = templatePath('agents')): Profile[] {
  const builtIns = readBuiltIns(dir);
  const trusted = new Set([...builtIns.values()].flatMap(patternsOf));
  return [...new Set([...Object.keys(user), ...builtIns.keys()])].map((name) => {
    const own = user[name] ?? {};
    const problem = (cause: string) => new CsError('failed', `${source}: agents.${name}${cause}`);
    if (name === 'auto' || name === 'shell') throw problem(': that name is reserved; choose another');
    if (own.extends === undefined) return compile(name, merge(builtIns.get(name) ?? {}, own), trusted, source);
    const parent = builtIns.get(own.extends);
    if (!parent) throw problem(`.extends: no such profile; use one of ${[...builtIns.keys()].join(', ')}`);
    return compile(name, merge({ ...parent, program: undefined, tested: undefined }, own), trusted, source);
  });
}
