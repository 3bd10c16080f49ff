import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CsError, errorCode, toWireError } from '../../protocol/errors.js';
import { oneLine } from '../../protocol/text.js';
import { asFileName } from '../drafts/file-names.js';
import type { Survey } from './record.js';

function documentOf({ title, from, to, askedAt, body, options }: Survey, answer: string): string {
  const sections = [
    `# ${oneLine(title ?? 'Follow-up')}`,
    `- From: ${from}\n- To: ${to}\n- Asked: ${new Date(askedAt).toISOString()}`,
    '## Question',
    body.trimEnd(),
    ...(options.length > 0
      ? ['## Options', options.map((label, at) => `${at + 1}. ${oneLine(label)}`).join('\n')]
      : []),
    '## Answer',
    answer.trimEnd(),
  ];
  return `${sections.join('\n\n')}\n`;
}

/** Writes question and answer under the first number that is free in `dir`, and returns the path. */
export function writeFollowup(dir: string, survey: Survey, answer: string): string {
  try {
    mkdirSync(dir, { recursive: true });
    for (let number = 1; ; number++) {
      const file = join(dir, `followup-${asFileName(survey.from)}-${asFileName(survey.to)}-${number}.md`);
      try {
        writeFileSync(file, documentOf(survey, answer), { flag: 'wx' });
        return file;
      } catch (error) {
        if (errorCode(error) !== 'EEXIST') throw error;
      }
    }
  } catch (error) {
    throw new CsError('failed', `cannot write in ${dir} (${toWireError(error).message}); fix that, or pick an option`);
  }
}
