import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { until, World } from '../support/index.js';
import { connectMcp } from '../support/mcp.mjs';

let world;
let mcp;

beforeAll(async () => {
  world = new World();
  world.file(join(world.home, '.zshrc'), '');
  await world.open('first');
  mcp = await connectMcp(world);
});

afterAll(async () => {
  await mcp.close();
  await world.destroy();
});

const MARKER_LIKE = String.raw`printf 'a\033]7770;E;0123456789ab;9\007b\033]133;D;9;cs=1\007c\n'; echo '7770;E;x;0'`;

const EVERY_SHELL = [
  ['several lines', 'echo one\necho two\nfalse', 1, 'one\ntwo\n'],
  ['a tab character', "echo 'a\tb'", 0, 'a\tb\n'],
  ['!', 'echo "a!b" !!', 0, 'a!b !!\n'],
  ['a trailing comment', "echo x # it's done", 0, 'x\n'],
  ['no final newline', 'printf abc', 0, 'abc'],
  ['a last line like a prompt with text after it', "printf '100%% of $ 5'", 0, '100% of $ 5'],
  ['output like a marker', MARKER_LIKE, 0, 'abc\n7770;E;x;0\n'],
  ['standard error and blank lines', 'echo; echo "é 日本 " >&2; echo; sh -c "exit 255"', 255, '\né 日本 \n\n'],
  ['text that is special in a template', "echo '{{nonce}} $& \\$'", 0, '{{nonce}} $& \\$\n'],
  ['a command longer than a terminal line', `echo ${'x'.repeat(70_000)}`, 0, `${'x'.repeat(70_000)}\n`],
  ['return', 'echo a; return 3; echo b', 3, 'a\n'],
];

const SYNTAX_ERROR = { bash: 2, dash: 2, zsh: 1, fish: 123 };

describe.each(['opened', 'adopted'].flatMap((how) => Object.keys(SYNTAX_ERROR).map((shell) => [how, shell])))(
  'an %s %s',
  (how, shell) => {
    const id = `${how}-${shell}`;
    let pane;
    const exec = (command, timeout_ms = 120_000) => mcp.call('exec_in_terminal', { id, command, timeout_ms });
    const outcome = async (command) => {
      const { status, exitCode, output, truncated } = await exec(command);
      expect({ status, truncated }).toEqual({ status: 'completed', truncated: false });
      return [exitCode, output];
    };
    const press = (...keys) => world.tmux('send-keys', '-t', pane, ...keys);
    const running = (program) =>
      until(async () => (await world.tmux('display', '-p', '-t', pane, '#{pane_current_command}')).startsWith(program));
    /** After something that cs did not type, only the prompt says that the shell is free. */
    const whenFree = (command) => until(() => outcome(command));

    beforeAll(async () => {
      if (how === 'opened') {
        pane = (await world.open(id, '--command', shell)).pane;
        return;
      }
      pane = await world.tmux('new-window', '-d', '-P', '-F', '#{pane_id}', '-c', world.work, `exec ${shell}`);
      await world.untilScreen(pane, /[$#%>]$/);
      await world.cs('t', 'adopt', pane, '-t', id);
    });

    test.each(EVERY_SHELL)('%s', async (_, command, code, output) => {
      expect(await outcome(command)).toEqual([code, output]);
    });

    test.skipIf(shell === 'fish')('a heredoc', async () => {
      expect(await outcome("cat <<'END'\n\t$HOME 'q'\nEND")).toEqual([0, "\t$HOME 'q'\n"]);
    });

    test.each(['echo a; )', 'echo "open'])(
      "%s gives the shell's own complaint, and the shell goes on",
      async (command) => {
        const [code, output] = await outcome(command);
        expect(code).toBe(SYNTAX_ERROR[shell]);
        expect(output).toMatch(/syntax error|parse error|unexpected|unmatched/i);
        expect(output).not.toContain('__cs');
        expect(await outcome('echo next')).toEqual([0, 'next\n']);
      },
    );

    test('cd and export persist, and the pane shows what was run', async () => {
      await outcome('cd /; export KEPT=yes');
      expect(await outcome('pwd; sh -c "echo \\$KEPT"')).toEqual([0, '/\nyes\n']);
      await outcome(`cd ${world.work}`);
      expect(await world.screen(pane)).toContain('[exec from tester] cd /; export KEPT=yes');
    });

    test('Ctrl-C gives 130 and abandons the rest; until then another exec is refused', async () => {
      const { status, handle } = await exec('echo begun; sleep 600; echo after', 0);
      expect(status).toBe('timed_out');
      await running('sleep');
      expect(await mcp.refusal('exec_in_terminal', { id, command: 'true' })).toMatch(/busy with another exec/);
      await mcp.call('send_keys', { id, keys: ['C-c'] });
      expect(await mcp.call('wait', { handle })).toMatchObject({ exitCode: 130, output: 'begun\n' });
      expect(await outcome('echo next')).toEqual([0, 'next\n']);
    });

    test('after a timeout, pending shows the question, a send answers it, and wait gets the code', async () => {
      const { handle } = await exec(`sh -c 'echo hello; printf "Name? "; read name; echo "got $name"; exit 7'`, 0);
      const asked = await until(async () => {
        const result = await mcp.call('wait', { handle, timeout_ms: 50 });
        return result.pending && result;
      });
      expect(asked).toMatchObject({ status: 'timed_out', exitCode: null, output: 'hello\nName? ', pending: 'Name? ' });
      expect(await mcp.call('read_subshell_log', { id, from_byte: asked.nextByte })).toMatchObject({
        lines: [],
        pending: 'Name? ',
      });
      await mcp.call('send_to_subshell', { id, text: 'Ada' });
      expect(await mcp.call('wait', { handle })).toMatchObject({ exitCode: 7, output: 'hello\nName? Ada\ngot Ada\n' });
      const { lines } = await mcp.call('read_subshell_log', { id, from_byte: asked.nextByte });
      expect(lines.slice(0, 2)).toEqual(['Name? Ada', 'got Ada']);
    });

    test('a silent sleep, a read, vim and half-typed text are busy, and receive nothing', async () => {
      const witness = join(world.work, `${id}.typed`);
      const refused = async (cause) => {
        const before = await world.screen(pane);
        expect(await mcp.refusal('exec_in_terminal', { id, command: `touch ${witness}` })).toMatch(cause);
        expect((await world.screen(pane)).match(/\/exec\//g)?.length).toBe(before.match(/\/exec\//g)?.length);
      };
      await whenFree('clear');
      await press('sleep 600', 'Enter');
      await running('sleep');
      await refused(/busy running sleep/);
      await press('C-c');

      await whenFree('clear');
      await press('echo as""king; read answer', 'Enter');
      await world.untilScreen(pane, shell === 'fish' ? /^read>/m : /^asking/m);
      await refused(/busy/);
      await press('mine', 'Enter');
      expect(await whenFree('echo $answer')).toEqual([0, 'mine\n']);

      await press('vim -u NONE', 'Enter');
      await world.untilScreen(pane, /^~/m);
      await refused(/busy running vi/);
      await press(':q', 'Enter');

      await whenFree('clear');
      await press('-l', 'echo half $');
      await world.untilScreen(pane, 'echo half $');
      await refused(/busy/);
      await press('C-u');
      expect(await whenFree('echo free')).toEqual([0, 'free\n']);
      expect(existsSync(witness)).toBe(false);
    });

    test.runIf(how === 'opened')('50 MB of output', async () => {
      const line = (number) => `${String(number).padStart(999, '0')}\n`;
      const { exitCode, output, truncated } = await exec("seq -f '%0999.0f' 1 50000; sh -c 'exit 3'", 170_000);
      expect({ exitCode, truncated }).toEqual({ exitCode: 3, truncated: true });
      expect(output === Array.from({ length: 262 }, (_, index) => line(49_739 + index)).join('')).toBe(true);
    });

    test('a trailing &', async () => {
      expect(await outcome(`echo a; sh -c 'until [ -e go ]; do sleep 0.05; done; echo b >${id}.late' &`)).toEqual([
        0,
        'a\n',
      ]);
      await outcome('touch go; wait; rm go');
      expect(readFileSync(join(world.work, `${id}.late`), 'utf8')).toBe('b\n');
    });

    test('exit 4', async () => {
      expect(await outcome('echo bye; exit 4')).toEqual([4, 'bye\n']);
      if (shell === 'fish' || how === 'adopted') return;
      await world.untilTab(id, { state: 'exited', exit_code: 4 });
      expect(await mcp.refusal('exec_in_terminal', { id, command: 'true' })).toMatch(/has exited; restart it/);
    });
  },
);
