import * as z from 'zod';
import type { DialogView } from '../dialogs.js';
import { method, selector } from './define.js';

export const dialogMethods = {
  /** The open dialogs of the selected tabs; with no selector, of the workspace or of `all`. */
  'dialogs.list': method(z.object({ selector: selector.default({}), all: z.boolean().optional() })).returns<{
    dialogs: DialogView[];
  }>(),
  /** `number` counts from 1. It returns when the dialog has closed. */
  'dialogs.answer': method(z.object({ id: z.string().max(100), number: z.int() })).returns<{
    id: string;
    tab: string;
    number: number;
    label: string;
  }>(),
};
