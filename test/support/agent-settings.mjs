// Commands that start a real agent with settings of its own, as every test shares the lab's.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

export function geminiWith(world, { settings = {}, keybindings = [] }) {
  const ofTheLab = (name) => JSON.parse(readFileSync(join(process.env.HOME, '.gemini', name), 'utf8'));
  const write = (name, content) => world.file(`gemini/.gemini/${name}`, JSON.stringify(content));
  const usual = ofTheLab('settings.json');
  write('settings.json', { ...usual, ...settings, general: { ...usual.general, ...settings.general } });
  write('trustedFolders.json', ofTheLab('trustedFolders.json'));
  write('keybindings.json', keybindings);
  return `GEMINI_CLI_HOME=${join(world.root, 'gemini')} gemini`;
}

export const opencodeWith = (world, settings) =>
  `OPENCODE_TUI_CONFIG=${world.file('tui.json', JSON.stringify(settings))} opencode`;

export const qwenWith = (world, settings) =>
  `QWEN_CODE_SYSTEM_SETTINGS_PATH=${world.file('qwen.json', JSON.stringify(settings))} qwen`;

export function piWith(world, { settings = {}, keybindings = {} }) {
  const ofTheLab = (name) => JSON.parse(readFileSync(join(process.env.HOME, '.pi/agent', name), 'utf8'));
  const write = (name, content) => world.file(`pi/${name}`, JSON.stringify(content));
  write('settings.json', { ...ofTheLab('settings.json'), ...settings });
  write('models.json', ofTheLab('models.json'));
  write('keybindings.json', keybindings);
  return `PI_CODING_AGENT_DIR=${join(world.root, 'pi')} pi`;
}
