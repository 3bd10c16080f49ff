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
  const { tmux, registry, stopping } = core;
  const surveys = surveysOf(core);
  const popups = new Set<{ client: string }>();
  const presenter = new Presenter(tmux, surveys, (name) => [...popups].some(({ client }) => client === name));
  presenter.start(stopping);
  return surveyHandlers({ registry, surveys, presenter, popups });
}
