// The program in Rich Prompt's popup. Its one argument is a PromptLaunch, as JSON.
import { Client } from '../../../client/client.js';
import type { PromptLaunch } from '../../../features/drafts/prompt-popups.js';
import type { PromptTarget } from '../../../protocol/methods/drafts.js';
import { FullScreen } from '../kit/full-screen.js';
import { PromptScreen } from './screen.js';

const launch: PromptLaunch = JSON.parse(process.argv[2] ?? '');
const client = new Client({ tmuxSocket: launch.tmuxSocket, caller: { tabId: undefined, pane: undefined } });
const terminal = new FullScreen();
let screen: PromptScreen | undefined;
let { tabId } = launch;

function onEvent(target: PromptTarget): void {
  tabId = target.tab.session_id;
  if (screen) {
    terminal.betweenInputs(() => screen?.follow(target));
    return;
  }
  screen = new PromptScreen(client, terminal, launch, target, () => process.exit());
  terminal.show(screen);
}

await client.call('prompt.watch', () => ({ client: launch.client, name: tabId }), { onEvent });
process.exit();
