import { defaultFolder, type MemberAnswers, type TeamAnswers } from './answers.js';

interface Labelled {
  label: string;
  /** Shown while a text is empty, and beside a switch. */
  hint: string;
  member?: MemberAnswers;
}

export interface TextField extends Labelled {
  text: string;
  multiline?: boolean;
  set(text: string): void;
}

export interface Switch extends Labelled {
  on: boolean;
  toggle(): void;
}

export type Field = TextField | Switch;

function text<Key extends string>(
  owner: Record<NoInfer<Key>, string>,
  key: Key,
  label: string,
  hint: string,
): TextField {
  return { label, hint, text: owner[key], set: (value) => Object.assign(owner, { [key]: value }) };
}

function toggle<Key extends string>(
  owner: Record<NoInfer<Key>, boolean>,
  key: Key,
  label: string,
  hint: string,
): Switch {
  return { label, hint, on: owner[key], toggle: () => Object.assign(owner, { [key]: !owner[key] }) };
}

function memberFields(member: MemberAnswers, answers: TeamAnswers, presets: string[]): Field[] {
  const makeLead = () => {
    for (const other of answers.members) other.lead = other === member;
  };
  const fields = [
    text(member, 'handle', 'Handle', 'what the others call it, such as @@Tester'),
    text(member, 'command', 'Command', 'claude, codex, gemini, ...; blank is a shell'),
    ...(presets.length > 0 ? [text(member, 'preset', 'Preset', `in place of a command: ${presets.join(', ')}`)] : []),
    text(member, 'role', 'Role', 'what it is there for'),
    text(member, 'env', 'Variables', 'NAME=value ...'),
    { label: 'Lead', hint: 'hands out the work, and surveys you', on: member.lead, toggle: makeLead },
    toggle(member, 'worktree', 'Worktree', 'a git checkout and branch of its own'),
  ];
  return fields.map((field) => ({ ...field, member }));
}

/** In the order that Tab goes through them. */
export const fieldsOf = (answers: TeamAnswers, presets: string[]): Field[] => [
  text(answers, 'name', 'Name', 'of the team, and of its group of tabs'),
  text(answers, 'folder', 'Folder', defaultFolder(answers)),
  { ...text(answers, 'brief', 'Brief', 'what the team is to do'), multiline: true },
  text(answers, 'host', 'Host', 'what the team calls you'),
  toggle(answers, 'grid', 'Grid', 'all members in one window'),
  ...answers.members.flatMap((member) => memberFields(member, answers, presets)),
];
