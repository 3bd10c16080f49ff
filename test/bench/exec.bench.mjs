import { connectMcp } from '../support/mcp.mjs';
import { World } from '../support/world.mjs';
import { inWorld, medians, SEND_KEYS, sendKeys } from './measure.mjs';

const SEQ = 'seq 1 1000000';

async function measure(world, mcp) {
  await world.open('sh');
  const newPane = (command) => world.tmux('new-window', '-d', '-P', '-F', '#{pane_id}', command);
  const [reader, bare] = [await newPane('exec cat'), await newPane('exec bash')];
  await world.untilScreen(bare, /[$#]$/);

  const exec = (command, ending) => async () => {
    const { exitCode, output } = await mcp.call('exec_in_terminal', { id: 'sh', command });
    if (exitCode !== 0 || !output.endsWith(ending))
      throw new Error(`${command} gave ${exitCode}: ${output.slice(-99)}`);
  };
  const inBarePane = () =>
    world.tmux('send-keys', '-t', bare, `${SEQ}; tmux wait-for -S seq`, 'Enter', ';', 'wait-for', 'seq');

  const [keys, trivial] = await medians(101, [sendKeys(world, reader), exec('true', '')]);
  const [backToBack] = await medians(101, [exec('true', '')]);
  const [baseline, value] = await medians(7, [inBarePane, exec(SEQ, '\n1000000\n')]);
  const ofTrue = '`exec_in_terminal` of `true`';
  return [
    { measure: ofTrue, value: trivial, baseline: keys, against: SEND_KEYS, target: 4 },
    { measure: `${ofTrue}, each the instant after the last`, value: backToBack, target: 40 },
    { measure: `\`exec_in_terminal\` of \`${SEQ}\``, value, baseline, against: 'a bare pane', target: 1.5 },
  ];
}

export default async function* () {
  yield* await inWorld(new World(), async (world) => {
    const mcp = await connectMcp(world);
    return measure(world, mcp).finally(mcp.close);
  });
}
