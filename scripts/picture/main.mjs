// usage: scripts/in-lab.sh node scripts/picture/main.mjs
// Makes the README's picture from a run of the real claude and codex against the lab's mock model.
import { writeFileSync } from 'node:fs';
import { attachClient } from '../../test/support/attached-client.mjs';
import { labWorld } from '../../test/support/lab.mjs';
import { screenToSvg } from './svg.mjs';

const SIZE = { columns: 122, rows: 36 };
const world = labWorld();
world.file('home/.bashrc', "PS1='$ '\n");
world.file(
  'home/.tmux.conf',
  'set -g status off\nset -g focus-events on\nset -g pane-border-status top\nset -g pane-border-format " #{@name} "\n',
);
let person;
try {
  const tabs = [
    await world.open('@@Author', '-g', 'crew', '--command', 'claude'),
    await world.open('@@Tester', '-g', 'crew', '--command', 'codex'),
    await world.open('you'),
  ];
  const [author, tester, you] = tabs.map(({ pane }) => pane);
  person = await attachClient(world, author, SIZE);
  await world.tmux(
    'join-pane',
    '-h',
    '-s',
    tester,
    '-t',
    author,
    ';',
    'join-pane',
    '-f',
    '-l',
    '14',
    '-s',
    you,
    '-t',
    author,
  );
  for (const { pane, name } of tabs) await world.tmux('set-option', '-p', '-t', pane, '@name', name);
  await world.cs('t', 'wait', '-g', 'crew');
  await world.cs('poke', '@@Tester', '--from', '@@Author', 'Run the tests. [[run make test]]');
  await world.untilScreen(tester, 'Yes, proceed');

  const commands = ["cs ask @@Author 'Is the parser done?'", "cs poke @@Tester 'Then report back.'", 'cs t l'];
  for (const command of commands) {
    await world.cs('t', 'w', '-t', 'you', '--submit', 'shell', command);
    await world.cs('t', 'wait', '-t', 'you');
  }
  await person.shows('HOLD');
  const screen = (await person.screen({ ansi: true })).replaceAll(world.work, '~/parser'.padEnd(world.work.length));
  writeFileSync(new URL('../../docs/run.svg', import.meta.url), screenToSvg(screen, SIZE));
} finally {
  await person?.close();
  await world.destroy();
}
