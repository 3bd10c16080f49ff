import type { Stage } from '../job.js';
import { check } from './check.js';
import { commit } from './commit.js';
import { form } from './form.js';
import { inspect } from './inspect.js';
import { prepare } from './prepare.js';
import { work } from './work.js';

/** In order. Work that is sent back starts again from the first. The form is last, as each turn brings a new reply. */
export const STAGES: Stage[] = [prepare, work, commit, inspect, check, form];
