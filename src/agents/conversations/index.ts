import type { Profile } from '../profile.js';
import type { Archive } from './archive.js';
import { claude } from './claude.js';
import { codex } from './codex.js';
import { gemini } from './gemini.js';

const ARCHIVES: Partial<Record<Profile['adapter'], Archive>> = { claude, codex, gemini };

export const archiveOf = (profile: Profile): Archive | undefined => ARCHIVES[profile.adapter];
