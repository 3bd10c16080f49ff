import { dialogHandlers } from '../features/dialogs/handlers.js';
import { Drafts } from '../features/drafts/drafts.js';
import { draftHandlers } from '../features/drafts/handlers.js';
import { PromptHistory } from '../features/drafts/history.js';
import { promptHandlers } from '../features/drafts/prompt-handlers.js';
import { PromptPopups } from '../features/drafts/prompt-popups.js';
import { surveyHandlers } from '../features/surveys/handlers.js';
import { Presenter } from '../features/surveys/presenter.js';
import type { Surveys } from '../features/surveys/surveys.js';
import type { Core } from './core.js';

/** Surveys and Rich Prompt are wired together, as a tmux client has room for one popup. */
export function wirePopups(core: Core, surveys: Surveys) {
  const { tmux, registry, dirs, stopping } = core;
  const drafts = new Drafts(dirs.state, registry);
  const prompts = new PromptPopups(tmux);
  const popups = new Set<{ client: string }>();
  const isOccupied = (name: string) => Boolean(prompts.on(name)) || [...popups].some(({ client }) => client === name);
  const presenter = new Presenter(tmux, surveys, isOccupied);
  presenter.start(stopping);
  const surveysWaiting = { count: (name: string) => presenter.surveysFor(name).length, onChange: presenter.changed.on };
  return {
    ...surveyHandlers({ registry, surveys, presenter, popups }),
    ...dialogHandlers(core),
    ...draftHandlers(registry, drafts),
    ...promptHandlers({ ...core, drafts, prompts, surveysWaiting, history: new PromptHistory(dirs.state) }),
  };
}
