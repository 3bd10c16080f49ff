import type { Stage } from '../job.js';
import { check } from './check.js';
import { commit } from './commit.js';
import { form } from './form.js';
import { inspect } from './inspect.js';
import { prepare } from './prepare.js';
import { signOff } from './sign-off.js';
import { work } from './work.js';

// These two work with the run's branch and its agents, so their code is in `work/runs/`.
const review: Stage = {
  name: 'review',
  appliesTo: ({ run }) => !!run?.isReviewed,
  run: (job) => job.services.runs.review(job),
};
const land: Stage = { name: 'land', appliesTo: ({ run }) => !!run, run: (job) => job.services.runs.land(job) };

/** In order. Work that is sent back starts again from the first. The form is late, as each turn brings a new reply. */
export const STAGES: Stage[] = [prepare, work, signOff, commit, inspect, check, form, review, land];
