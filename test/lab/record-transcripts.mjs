// usage: scripts/in-lab.sh node test/lab/record-transcripts.mjs [AGENT...]
// Plays one conversation with each real agent, and stores what the agent wrote of it in test/fixtures/transcripts/.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { execa } from 'execa';
import {
  ALL_AGENTS,
  compactCommand,
  HARMLESS_CALL,
  interrupt,
  labWorld,
  personSubmits,
  raiseLimit,
  release,
  untilTurns,
} from '../support/lab.mjs';
import { ROOT, readJsonLines } from '../support/world.mjs';
import { portable } from './portable.mjs';

const OUT = join(ROOT, 'test/fixtures/transcripts');

const STOP_HOOK = `input=$(cat)
case $input in *'"stop_hook_active":true'*) exit 0 ;; *'First thought'*) ;; *) exit 0 ;; esac
echo 'go on [[say Second thought.]]' >&2; exit 2`;

function commandOf(world, agent) {
  const hooks = [{ hooks: [{ type: 'command', command: `sh ${world.file('hook.sh', STOP_HOOK)}` }] }];
  if (agent === 'claude') return `claude-pro --settings '${JSON.stringify({ hooks: { Stop: hooks } })}'`;
  if (agent === 'gemini')
    world.file(join(world.work, '.gemini/settings.json'), JSON.stringify({ hooks: { AfterAgent: hooks } }));
  return agent === 'opencode' ? 'OPENCODE_EXPERIMENTAL_BACKGROUND_SUBAGENTS=1 opencode' : agent;
}

async function play(world, agent) {
  const idle = () => world.cs('t', 'wait', '-t', 'A', '--timeout', '3m');
  const poke = (text, ...flags) => world.cs('poke', 'A', '--from', 'me', '--wait', ...flags, text);
  const turn = (text) => poke(text).then(idle);
  const keys = (...names) => world.cs('t', 'keys', '-t', 'A', ...names);
  async function joined(name, text) {
    await poke(`${name} [[await ${agent}-${name}]] ${text}`);
    await untilTurns(`${agent}-${name}`, 1);
    await personSubmits(world, 'A', `after-${name} [[say Theirs.]]`);
    release(`${agent}-${name}`);
    await idle();
  }

  await turn('plain [[usage 1200]] [[say **Plain** reply.]]');
  await turn(`tools ${HARMLESS_CALL[agent]} ${HARMLESS_CALL[agent]} [[say After two tools.]]`);
  await turn('subagent [[subagent 500]]');
  await joined('joined', '[[say Mine.]]');
  await joined('joined-tool', `${HARMLESS_CALL[agent]} [[say Mine.]]`);
  if (agent === 'claude' || agent === 'gemini') await turn('hook [[say First thought.]]');
  if (agent === 'claude' || agent === 'opencode') {
    const prompt = `helper-${agent} [[await ${agent}-helper]] [[say Findings of the helper.]]`;
    const args = { description: 'look', prompt, subagent_type: agent === 'claude' ? 'general-purpose' : 'general' };
    const call =
      agent === 'claude' ? `Agent ${JSON.stringify(args)}` : `task ${JSON.stringify({ ...args, background: true })}`;
    await poke(`background [[tool ${call}]] [[say Started a helper.]]`);
    await world.untilScreen((await world.tab('A')).pane, /Started a helper\.\s+(✻ Waiting|▣)/);
    await world.cs('ask', 'A', '--from', 'me', '--now', 'meanwhile [[say Pong.]]');
    release(`${agent}-helper`);
    await idle();
  }
  if (agent === 'claude') {
    await turn('shell [[tool Bash {"command":"sleep 1","run_in_background":true}]] [[say Server is up.]]');
    await world.untilScreen((await world.tab('A')).pane, 'Carried on.');
  }
  if (agent === 'codex') {
    await keys('BTab');
    await world.cs('ask', 'A', '--from', 'me', 'plan [[plan]]');
    await world.untilTab('A', { state: 'blocked' });
    await keys('Escape');
    await idle();
    await keys('BTab');
  }

  await poke(`interrupt-${agent} [[stream 60000]]`);
  await world.untilScreen((await world.tab('A')).pane, 'word8');
  await interrupt(world, agent, `interrupt-${agent}`);
  await poke('denied [[run touch x]]');
  await world.untilTab('A', { state: 'blocked' });
  await keys('Escape');
  await turn('error [[fail 400]]');
  await world.cs('t', 'w', '-t', 'A', '--submit', 'auto', compactCommand(agent));
  await turn(`compaction [[usage 990000]] ${HARMLESS_CALL[agent]}`);
  await world.cs('t', 'restart', '-t', 'A', '--resume');
  await turn('resumed [[say Back again.]]');

  const lift = raiseLimit(agent);
  await poke('limit');
  if (agent === 'gemini') await world.untilTab('A', { state: 'blocked' }).then(() => keys('2'));
  await idle();
  lift();
}

/** What the agents add of their own prompts and tools is long, and theirs. */
const isBulk = ({ type, attachment, payload }) =>
  /^(api-request|file-history|turn_context|world_state)/.test(type ?? '') ||
  (attachment && attachment.type !== 'queued_command') ||
  payload?.role === 'developer';

async function transcriptOf(world, agent) {
  const { state_dir } = await world.daemon();
  const tab = JSON.parse(readFileSync(join(state_dir, 'tabs', `${(await world.tab('A')).session_id}.json`), 'utf8'));
  const { id } = tab.conversation;
  if (agent === 'opencode') {
    const outfile = join(world.root, 'query.cjs');
    await build({
      entryPoints: [join(ROOT, 'src/agents/opencode/transcript.ts')],
      outfile,
      bundle: true,
      platform: 'node',
    });
    const sql = (await import(outfile)).default.messagesQuery(id, 0);
    await execa('sh', ['-c', 'opencode db "$0" --format json --pure >"$1"', sql, join(world.root, 'rows.json')]);
    return JSON.parse(readFileSync(join(world.root, 'rows.json'), 'utf8'));
  }
  const names = readdirSync(process.env.HOME, { recursive: true });
  const file = names.find((name) => name.endsWith(`${agent === 'gemini' ? id.slice(0, 8) : id}.jsonl`));
  return readJsonLines(join(process.env.HOME, file)).filter((line) => !isBulk(line));
}

mkdirSync(OUT, { recursive: true });
for (const agent of process.argv.length > 2 ? process.argv.slice(2) : ALL_AGENTS) {
  const world = labWorld();
  try {
    world.config('[agents.claude]\nmatch = "claude-pro"\n');
    await world.open('A', '--command', commandOf(world, agent));
    await play(world, agent);
    const lines = await transcriptOf(world, agent);
    writeFileSync(join(OUT, `${agent}.jsonl`), lines.map((line) => `${portable(line, world)}\n`).join(''));
    console.log(await world.cs('queue', 'list', '--done'));
  } finally {
    await world.destroy();
  }
}
