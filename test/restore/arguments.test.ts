import { expect, test } from 'vitest';
import { markSettings } from '../../src/agents/arguments.js';
import { claude } from '../../src/agents/claude/driver.js';
import { codex } from '../../src/agents/codex/driver.js';
import { gemini } from '../../src/agents/gemini/driver.js';
import { argumentValues, keepArguments } from '../../src/core/tabs/command-line.js';

test.each([
  ['claude --continue --model opus', 'claude --model opus'],
  ['claude -r old --model "$M" "fix the bug"', 'claude --model "$M"'],
  ['claude --resume --verbose', 'claude --verbose'],
  ['claude --session-id=old --dangerously-skip-permissions go', 'claude --dangerously-skip-permissions'],
  ['claude --add-dir a b --model=opus "$(cat "my brief.md")"', 'claude --add-dir a b --model=opus'],
  ['claude $(cat brief) --verbose', 'claude --verbose'],
  ['A=1 claude -c 2>log; echo -c done', 'A=1 claude 2>log; echo -c done'],
  ['claude --model opus \\\n  -c # -c', 'claude --model opus # -c'],
  ['claude --verbose -- "-x is broken"', 'claude --verbose'],
  ['codex resume --last -c model=x', 'codex -c model=x'],
  ['codex -m gpt --search "write tests"', 'codex -m gpt --search'],
  ["gemini -y -i 'hello there' --resume latest", 'gemini -y'],
])('%s is resumed as %s', (command, expected) => {
  const { grammar } = { claude, codex, gemini }[command.match(/claude|codex|gemini/)[0]];
  expect(keepArguments(command, markSettings(argumentValues(command), grammar))).toBe(expected);
});
