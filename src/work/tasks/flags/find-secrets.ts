// A program of its own, so that scanning neither holds up the daemon nor stays in its memory.
// Reads a JSON list of changes, and prints a JSON list of the blobs that have gained a credential.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { extname } from 'node:path';
import { lintSource } from '@secretlint/core';
import { rules } from '@secretlint/secretlint-rule-preset-recommend';
import type { Change } from '../../worktrees/trees.js';

export interface Secret {
  blob: string;
  path: string;
  line: number;
  what: string;
  /** A hash that tells secrets apart without revealing them. */
  digest: string;
}

const MOST_IN_A_FILE = 20;
/** Without the rule that obeys a `secretlint-disable` comment, which the agent could write too. */
const config = {
  rules: rules.filter(({ meta }) => !meta.id.endsWith('filter-comments')).map((rule) => ({ id: rule.meta.id, rule })),
};
/** secretlint's preset misses an AWS key id that stands alone. */
const AWS_KEY_ID = /\b(AKIA|ASIA)(?![A-Z2-7]*EXAMPLE)[A-Z0-9]{16}\b/g;
/** What an example or a test connects to. */
const LOCAL_ADDRESS = /@(localhost|127\.0\.0\.1|[\w.-]*example\.(com|org)|\w+[:/])/;

function readBlobs(blobs: string[]): Map<string, Buffer> {
  const output = execFileSync('git', ['cat-file', '--batch'], {
    input: `${blobs.join('\n')}\n`,
    maxBuffer: 2 ** 31 - 1,
  });
  const read = new Map<string, Buffer>();
  for (let at = 0; at < output.length; ) {
    const end = output.indexOf('\n', at);
    const [blob = '', , size] = output.toString('utf8', at, end).split(' ');
    at = end + 1;
    if (size === undefined) continue;
    read.set(blob, output.subarray(at, at + Number(size)));
    at += Number(size) + 1;
  }
  return read;
}

async function secretsIn({ path, blob }: Change, content: string, before: string): Promise<Secret[]> {
  // A line break in the path would crash secretlint's profiler.
  const source = { filePath: path.replace(/\s/g, '_'), ext: extname(path), content, contentType: 'text' } as const;
  const { messages } = await lintSource({ source, options: { config, noPhysicFilePath: true } });
  const found = [
    ...messages.map(({ range: [from, to], ruleId }) => ({
      from,
      text: content.slice(from, to),
      what: ruleId.replace(/.*rule-/, ''),
    })),
    ...[...content.matchAll(AWS_KEY_ID)].map(({ index, 0: text }) => ({ from: index, text, what: 'aws' })),
  ].filter(({ text }) => !before.includes(text) && !LOCAL_ADDRESS.test(text));
  return found.slice(0, MOST_IN_A_FILE).map(({ from, text, what }) => {
    const digest = createHash('sha256').update(text).digest('hex').slice(0, 4);
    return { blob, path, line: content.slice(0, from).split('\n').length, what, digest };
  });
}

const READ_AT_ONCE = 200;

async function main(): Promise<void> {
  const changes: Change[] = JSON.parse(readFileSync(0, 'utf8'));
  const secrets: Secret[] = [];
  while (changes.length > 0) {
    const some = changes.splice(0, READ_AT_ONCE);
    const blobs = readBlobs(some.flatMap(({ blob, oldBlob }) => [blob, oldBlob]));
    for (const change of some) {
      const content = blobs.get(change.blob);
      if (!content || content.subarray(0, 8000).includes(0)) continue;
      secrets.push(...(await secretsIn(change, `${content}`, `${blobs.get(change.oldBlob) ?? ''}`)));
    }
  }
  process.stdout.write(JSON.stringify(secrets));
}

void main();
