// Prints docs/reference/commands.md from the built cs's --help. `npm run docs` writes it, and a test keeps it current.
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';

const CS = fileURLToPath(new URL('../bin/cs.cjs', import.meta.url));

async function sectionsFor(words) {
  const { stdout } = await execa(process.execPath, [CS, ...words, '--help']);
  const listed =
    stdout
      .split(/^(?:Examples|To begin):$/m)[0]
      .replace(/^Arguments:\n(.+\n?)+/m, '')
      .match(/(?<=^ {2})[a-z][a-z-]*/gm) ?? [];
  const sections = [`## ${['cs', ...words].join(' ')}\n\n\`\`\`text\n${stdout}\n\`\`\``];
  for (const name of listed) if (name !== 'help') sections.push(...(await sectionsFor([...words, name])));
  return sections;
}

const heading = '# Command reference\n\nGenerated from `--help` by `npm run docs`.';
console.log([heading, ...(await sectionsFor([]))].join('\n\n'));
