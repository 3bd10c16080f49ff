// `cs inbox` imports this; a popup runs it as `survey-screen.mjs TMUX_SOCKET TMUX_CLIENT`.
import { Client } from '../client/client.js';
import { bundlePath } from '../system/installation.js';
import { answerSurveys } from '../ui/survey/session.js';

export { answerSurveys };

const [, program, tmuxSocket, tmuxClient] = process.argv;
if (program === bundlePath('survey-screen')) {
  await answerSurveys(new Client({ tmuxSocket }), tmuxClient);
  process.exit();
}
