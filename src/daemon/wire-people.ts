import { Drafts } from '../drafts/drafts.js';
import { draftHandlers } from '../drafts/handlers.js';
import { PromptHistory } from '../drafts/history.js';
import { promptHandlers } from '../drafts/prompt-handlers.js';
import { PromptPopups } from '../drafts/prompt-popups.js';
import type { Handlers } from '../protocol/handlers.js';
import type { peopleMethods } from '../protocol/methods/people.js';
import { surveyHandlers } from '../surveys/handlers.js';
import { Presenter } from '../surveys/presenter.js';
import { Surveys } from '../surveys/surveys.js';
import type { Core } from './core.js';

const surveysByCore = new WeakMap<Core, Surveys>();

/** The daemon's surveys, for any feature that follows them. */
export function surveysOf(core: Core): Surveys {
  const surveys = surveysByCore.get(core) ?? new Surveys(core.dirs.state, core.registry, core.stopping);
  surveysByCore.set(core, surveys);
  return surveys;
}

export function wirePeople(core: Core): Handlers<typeof peopleMethods> {
  const { tmux, registry, dirs, stopping } = core;
  const surveys = surveysOf(core);
  const drafts = new Drafts(dirs.state, registry);
  const prompts = new PromptPopups(tmux);
  const popups = new Set<{ client: string }>();
  const isOccupied = (name: string) => Boolean(prompts.on(name)) || [...popups].some(({ client }) => client === name);
  const presenter = new Presenter(tmux, surveys, isOccupied);
  presenter.start(stopping);
  const surveysWaiting = { count: (name: string) => presenter.surveysFor(name).length, onChange: presenter.changed.on };
  return {
    ...surveyHandlers({ registry, surveys, presenter, popups }),
    ...draftHandlers(registry, drafts),
    ...promptHandlers({ ...core, drafts, prompts, surveysWaiting, history: new PromptHistory(dirs.state) }),
  };
}
