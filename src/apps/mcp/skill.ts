import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { notRunning } from '../../agents/process.js';
import { readText } from '../../base/system/files.js';
import { templatePath } from '../../base/system/installation.js';
import { CsError } from '../../protocol/errors.js';
import { VERSION } from '../../protocol/version.js';
import { driverNamed } from './install.js';

const NAME = 'cs-tmux';
const OUR_MARK = 'It is from `cs skill`';

export const skillText = (): string =>
  readFileSync(templatePath('skill', 'SKILL.md'), 'utf8').replace('{{version}}', VERSION);

/** Replaces a skill from an earlier version, and returns the file's path. */
export function installSkill(agent: string): string {
  const file = join(driverNamed(agent).skills(notRunning()), NAME, 'SKILL.md');
  if (readText(file)?.includes(OUR_MARK) === false)
    throw new CsError('failed', `${file} was not written by cs; move it away, and install again`);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, skillText());
  return file;
}
