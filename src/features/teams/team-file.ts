import * as z from 'zod';
import { nearest, parseToml } from '../../base/toml.js';
import { CsError } from '../../protocol/errors.js';
import { name, variables, withoutNul } from '../../protocol/methods/define.js';
import { position } from '../../protocol/methods/team.js';
import { MAX_MEMBERS, MAX_ROLE_LENGTH } from './limits.js';

/** Normalised to NFC, as a typed name is. */
const label = z.string().trim().normalize().pipe(name);
const unlessBlank = withoutNul.trim().transform((text) => text || undefined);

const member = z.object({
  handle: label,
  command: unlessBlank.optional(),
  preset: unlessBlank.optional(),
  is_lead: z.boolean().default(false),
  role: withoutNul
    .trim()
    .max(MAX_ROLE_LENGTH, `is over ${MAX_ROLE_LENGTH} characters, which belong in the brief`)
    .optional(),
  worktree: z.boolean().default(false),
  restart: z.boolean().optional(),
  env: variables.default({}),
  position: position.optional(),
});

const HOW_MANY = `a team has 1 to ${MAX_MEMBERS} [[members]]`;

const team = z.object({
  team_name: label,
  host_name: unlessBlank.optional(),
  host_handle: label.default('@@Host'),
  tab_group: unlessBlank.pipe(label.optional()).optional(),
  auto_prefix_at: z.boolean().default(true),
  mcp_env: z.boolean().optional(),
  worktree_setup: withoutNul.optional(),
  created_at: z.union([z.string(), z.date()], 'expected a string').optional(),
  members: z.array(z.unknown()).min(1, HOW_MANY).max(MAX_MEMBERS, HOW_MANY).pipe(z.array(member)),
});

export type Member = z.infer<typeof member>;
/** A member's handle is its tab's name, prefix and all. */
export type Team = z.infer<typeof team>;

type Path = PropertyKey[];
type Table = Record<PropertyKey, unknown>;

export interface Problem {
  path: Path;
  cause: string;
}

const valueAt = (document: unknown, path: Path): unknown =>
  path.reduce((value, key) => (value as Table | undefined)?.[key], document);

/** Members are counted from 1 and called by their handles, as people find them in the file. */
function keyAt(document: unknown, path: Path): string {
  const [first, index, ...rest] = path;
  if (first !== 'members' || typeof index !== 'number') return path.join('.');
  const handle = valueAt(document, [first, index, 'handle']);
  const which = `[[members]] ${index + 1}${typeof handle === 'string' ? ` (${handle.slice(0, 40)})` : ''}`;
  return rest.length > 0 ? `${which}: ${rest.join('.')}` : which;
}

function unknownKeys(document: Table): Problem[] {
  const members = Array.isArray(document.members) ? document.members.slice(0, MAX_MEMBERS) : [];
  const tables: [Path, z.ZodObject][] = [[[], team]];
  for (const index of members.keys())
    tables.push([['members', index], member], [['members', index, 'position'], position]);

  return tables.flatMap(([path, { shape }]) => {
    const table = valueAt(document, path);
    const keys = typeof table === 'object' && table && !Array.isArray(table) ? Object.keys(table) : [];
    const unknown = keys.filter((key) => !Object.hasOwn(shape, key)).slice(0, 20);
    return unknown.map((key) => ({ path: [...path, key], cause: `unknown key, ignored; ${hintFor(key, shape)}` }));
  });
}

function hintFor(key: string, shape: object): string {
  const known = Object.keys(shape);
  if (Object.hasOwn(team.shape, key)) return 'it belongs above the first [[members]]';
  const near = nearest(key, known) ?? known.find((candidate) => candidate.split('_').includes(key));
  return near ? `did you mean "${near}"?` : `the known ones are ${known.join(', ')}`;
}

function problemOf(issue: z.core.$ZodIssue, document: Table): Problem {
  const { path } = issue;
  if (issue.code === 'invalid_key') return { path, cause: `${issue.issues[0]?.message}; rename it` };
  if (valueAt(document, path) === undefined) return { path, cause: 'is missing; add it' };
  const cause = issue.message.replace(/^(Invalid input|Too small|Too big): /, '');
  if (issue.code !== 'invalid_type') return { path, cause: `${cause}; correct it` };
  const remedies: Record<string, string> = {
    string: 'put it in quotes',
    boolean: 'write true or false, without quotes',
    array: 'start each member with [[members]]',
  };
  return { path, cause: `${cause}; ${remedies[issue.expected] ?? 'correct it'}` };
}

function withPrefixes(parsed: Team): Team {
  const prefixed = (handle: string) => (parsed.auto_prefix_at ? handle.replace(/^@{0,2}/, '@@') : handle);
  const members = parsed.members.map((one) => ({ ...one, handle: prefixed(one.handle) }));
  return { ...parsed, host_handle: prefixed(parsed.host_handle), members };
}

/** Problems between keys that are each valid alone. */
function* conflicts({ host_handle, members }: Team): Generator<Problem> {
  const tooLong = 'is too long once it has its @@; shorten it';
  if (!name.safeParse(host_handle).success) yield { path: ['host_handle'], cause: tooLong };
  for (const [index, { handle, command, preset, position, is_lead }] of members.entries()) {
    const at = (key: keyof Member, cause: string) => ({ path: ['members', index, key], cause });
    const earlier = members.slice(0, index);
    const lead = earlier.find((other) => other.is_lead);
    const neighbour = earlier.find((other) => position && String(cellOf(other)) === `${position.row},${position.col}`);
    if (!name.safeParse(handle).success) yield at('handle', tooLong);
    if (handle === host_handle) yield at('handle', `duplicate of host_handle, "${handle}"; give each its own`);
    if (earlier.some((other) => other.handle === handle))
      yield at('handle', `duplicate of "${handle}"; give each member its own`);
    if (command && preset) yield at('preset', 'a member has a command or a preset; remove one');
    if (is_lead && lead) yield at('is_lead', `${lead.handle} is the lead already; a team has exactly one`);
    if (neighbour) yield at('position', `${neighbour.handle} has that place already; choose another row or col`);
  }
  if (!members.some((one) => one.is_lead))
    yield { path: ['members'], cause: 'none is the lead; set is_lead = true on exactly one' };
}

const cellOf = ({ position }: Member) => position && [position.row, position.col];

interface TeamFile {
  team: Team;
  warnings: string[];
}

/** Checks the whole file. `source` names it in messages; `checkHere` finds what this machine cannot do. */
export async function parseTeam(
  bytes: Uint8Array,
  source: string,
  checkHere: (team: Team) => Promise<Problem[]>,
): Promise<TeamFile> {
  const document = parseToml(bytes, source);
  const describe = ({ path, cause }: Problem) => `${keyAt(document, path)}: ${cause}`;
  const unknown = unknownKeys(document).map(describe);
  // A misspelt key is often why a needed one is missing.
  const refusal = (problem: Problem) =>
    new CsError('failed', `${source}: ${describe(problem)}${unknown[0] ? ` (also ${unknown[0]})` : ''}`);

  const parsed = team.safeParse(document);
  const [issue] = parsed.error?.issues ?? [];
  if (issue) throw refusal(problemOf(issue, document));
  const checked = withPrefixes(parsed.data as Team);
  const [problem] = [...conflicts(checked), ...(await checkHere(checked))];
  if (problem) throw refusal(problem);
  return { team: checked, warnings: unknown.map((warning) => `${source}: ${warning}`) };
}
