import * as z from 'zod';
import { method, name } from './define.js';

export interface ProfileView {
  name: string;
  /** `changed` is a built-in one with settings of the user's. */
  source: 'built-in' | 'changed' | 'config';
  /** The version that it was made for. */
  tested: string | null;
  /** Where its replies come from. */
  replies: 'transcript' | 'screen';
  /** How it tells that the agent is free. */
  gate: 'rules' | 'learned' | 'quiet';
}

/** One thing that was tried. `rule` is the setting that failed. */
export interface Trial {
  step: string;
  rule: string | null;
  detail: string | null;
}

/** One look at a pane, as `cs explain --save` stores it. */
export const observed = z.object({
  title: z.string(),
  cursor: z.object({ x: z.int(), y: z.int(), visible: z.boolean() }),
  /** As `tmux capture-pane -e` prints it. */
  screen: z.string(),
  /** What the profile made of it then. */
  composer: z.enum(['empty', 'text']).nullish(),
  activity: z.string().nullish(),
});
export type Observed = z.infer<typeof observed>;

const profile = z.string().regex(/^[\w-]{1,60}$/, 'must be letters, digits, - and _');

export const profileMethods = {
  'profiles.list': method(z.object({})).returns<{ profiles: ProfileView[] }>(),
  'profiles.show': method(z.object({ profile })).returns<{ settings: object; toml: string }>(),
  'profiles.observe': method(z.object({ name })).returns<Observed>(),
  /** With `tryOnly`, it types nothing, and only says whether it would begin. */
  'profiles.learn': method(z.object({ profile, name, tryOnly: z.boolean().optional() })).returns<
    { file: string; toml: string },
    { step: string }
  >(),
  'profiles.check': method(z.object({ profile, name })).returns<{ trials: Trial[] }>(),
  'profiles.checkScreen': method(z.object({ profile, observed })).returns<{ trials: Trial[] }>(),
};
