import type { Profile } from '../profile.js';
import type { Adapter } from './adapter.js';
import { claude } from './claude.js';
import { codex } from './codex.js';
import { gemini } from './gemini.js';
import { opencode } from './opencode.js';

const ADAPTERS: Record<Profile['adapter'], Adapter | undefined> = {
  claude,
  codex,
  gemini,
  opencode,
  none: undefined,
};

export const adapterOf = (profile: Profile): Adapter | undefined => ADAPTERS[profile.adapter];
