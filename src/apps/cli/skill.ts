import { type CommonOptions, group, leaf, type Register } from './support/command.js';
import { write } from './support/output.js';
import { report } from './support/result.js';

const load = () => import('../mcp/main.js');

export const skill: Register = (parent) => {
  const skill = group(parent, 'skill', { summary: 'Print a SKILL.md that teaches an agent this version of cs' }).action(
    async () => write((await load()).skillText()),
  );

  leaf(skill, 'install <agent>', {
    summary: 'Put it where that agent looks for skills',
    examples: ['cs skill install claude'],
  }).action(async (agent: string, options: CommonOptions) => {
    const file = (await load()).installSkill(agent);
    report(options, { agent, file }, file);
  });
};
