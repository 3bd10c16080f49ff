import * as z from 'zod';
import { MAX_HISTORY_TURNS } from '../limits.js';
import type { TurnView } from '../views.js';
import { method, name } from './define.js';

export const turnCount = z.int().min(1).max(MAX_HISTORY_TURNS).default(10);

export const historyMethods = {
  /** Oldest first. `receiptsOnly`: the agent keeps no conversation that cs can read, so what people typed is missing. */
  'history.read': method(z.object({ name, count: turnCount })).returns<{ turns: TurnView[]; receiptsOnly: boolean }>(),
};
