import { hostname } from 'node:os';
import { ROOT } from '../support/world.mjs';

const LONGEST_TEXT = 240;

/** As JSON, without this machine's paths. Long texts are cut short, but for those under the keys in `whole`. */
export function portable(line, world, whole = ['data', 'parts']) {
  const short = (key, value) => {
    if (['base_instructions', 'replacement_history', 'thread_settings', 'updates', 'description'].includes(key))
      return undefined;
    const isLong = typeof value === 'string' && value.length > LONGEST_TEXT && !whole.includes(key);
    return isLong ? `${value.slice(0, LONGEST_TEXT)}…` : value;
  };
  return JSON.stringify(line, short)
    .replaceAll(process.env.LAB_ROOT, '/lab')
    .replaceAll(hostname(), 'host')
    .replaceAll(ROOT, '/cs/')
    .replaceAll(world.root, '/world')
    .replaceAll(process.env.LAB_ROOT.replace(/\W/g, '-'), '-lab');
}
