import { connectMcp } from '../support/mcp.mjs';
import { Sshd } from '../support/sshd.mjs';
import { CS, World } from '../support/world.mjs';
import { medians, wholeProcess } from './measure.mjs';

export default async function* () {
  const [here, there] = [new World(), new World()];
  let sshd;
  let mcp;
  try {
    sshd = await Sshd.start(there);
    await sshd.addTo(here, 'node');
    mcp = await connectMcp(here);
    const near = await mcp.call('create_subshell', { name: 'near' });
    const far = await mcp.call('create_subshell', { name: 'far', node: 'node' });
    const exec = (id) => async (round) => {
      const { output } = await mcp.call('exec_in_terminal', { id, command: `echo round ${round}` });
      if (output !== `round ${round}\n`) throw new Error(`exec in ${id} printed ${output}`);
    };
    const [baseline, byId, byName] = await medians(101, [exec(near.id), exec(far.id), exec(far.name)]);
    const local = { baseline, against: 'the same on this machine', target: 1.5 };
    yield { measure: '`exec_in_terminal` on a node, over loopback', value: byId, ...local };
    yield { measure: '`exec_in_terminal` on a node, by name', value: byName, ...local };

    const [fresh, linked] = await medians(11, [
      wholeProcess(here, 'ssh', [...sshd.args(), 'box', 'true']),
      wholeProcess(here, process.execPath, [CS, 't', 'exec', '--node', 'node', '-t', 'far', 'true']),
    ]);
    yield { measure: '`cs t exec --node`, whole process', value: linked, baseline: fresh, against: '`ssh node true`' };
  } finally {
    await mcp?.close();
    await here.destroy();
    await there.destroy();
    await sshd?.stop();
  }
}
