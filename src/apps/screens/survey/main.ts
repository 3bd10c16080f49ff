// `cs inbox` imports this; a popup runs it as `survey-screen.mjs TMUX_SOCKET TMUX_CLIENT`.

import { bundlePath } from '../../../base/system/installation.js';
import { Client } from '../../../client/client.js';
import { answerQuestions } from './session.js';

export { answerQuestions };

const [, program, tmuxSocket, tmuxClient] = process.argv;
if (program === bundlePath('survey-screen')) {
  await answerQuestions(new Client({ tmuxSocket }), { tmuxClient });
  process.exit();
}
