import type { NewTeam } from '../../../protocol/methods/team.js';
import type { Input } from '../kit/keys.js';
import type { Content } from './frame.js';

/** Where a key leads. `start` is a new team, or the folder of one to load. */
export type Step = 'back' | { open: FormPage } | { start: NewTeam | string };

export interface FormPage {
  content(width: number): Content;
  /** What it throws is shown as a notice. */
  handle(input: Input): Step | undefined;
}
