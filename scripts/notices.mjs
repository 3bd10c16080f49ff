// The licence notices of the packages that went into the bundles.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const PACKAGE_DIR = /^.*node_modules\/(@[^/]+\/)?[^/]+/;
/** Published without its licence file. Its sources name the same holder and the same licence as this package's. */
const SAME_LICENCE = { 'yoga-layout': 'node_modules/react' };
const RULE = '='.repeat(80);

function noticeOf(dir) {
  const { name, version, license } = JSON.parse(readFileSync(join(dir, 'package.json'), 'utf8'));
  const from = SAME_LICENCE[name] ?? dir;
  const files = readdirSync(from).filter((file) => /^(licen[cs]e|copying|notice)/i.test(file));
  if (files.length === 0) throw new Error(`${name} is bundled and has no licence file; add it to SAME_LICENCE`);
  const texts = files.map((file) => readFileSync(join(from, file), 'utf8').trim());
  return [RULE, `${name} ${version} (${license})`, RULE, ...texts].join('\n');
}

/** `metafiles` are esbuild's. */
export function noticesFor(metafiles) {
  const outputs = metafiles.flatMap(({ outputs }) => Object.values(outputs));
  const dirs = outputs.flatMap(({ inputs }) =>
    Object.keys(inputs).flatMap((file) => file.match(PACKAGE_DIR)?.[0] ?? []),
  );
  const notices = new Set([...new Set(dirs)].map(noticeOf).sort());
  return `${['The bundles in this folder contain the following packages.', ...notices].join('\n\n')}\n`;
}
