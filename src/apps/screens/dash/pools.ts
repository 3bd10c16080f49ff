import { basename } from 'node:path';
import { barOf, countsOf } from '../../../client/pools.js';
import type { RunView } from '../../../protocol/runs.js';
import { slugOf } from '../../../protocol/text.js';
import { LOCAL, type PoolView } from '../../../protocol/views.js';
import { type Line, span } from '../kit/styled.js';
import type { Board } from './board.js';
import { text } from './layout.js';

const MOST_SHOWN = 4;
const WIDEST_BAR = 20;

const leftIn = ({ waiting, under_way }: PoolView) => waiting + under_way;

const isOfRun = ({ group, workspace }: PoolView, run: RunView) =>
  workspace === run.workspace && group === `run-${slugOf(run.name)}`;

/** A line for each pool, those with work left first. A run has a line of its own. */
export function poolLines({ machines }: Board, columns: number): Line[] {
  const all = [...machines.values()].flatMap(({ name, pools, runs }) =>
    pools.filter((pool) => !runs.some((run) => isOfRun(pool, run))).map((pool) => ({ ...pool, node: name })),
  );
  const shown = all.filter((pool) => leftIn(pool) > 0 || (pool.agents > 0 && pool.succeeded + pool.failed > 0));
  const lines = shown
    .sort((a, b) => Math.sign(leftIn(b)) - Math.sign(leftIn(a)))
    .map((pool) => {
      const { group, node, workspace, succeeded, failed, waiting, agents } = pool;
      const hasNamesake = shown.some((other) => other !== pool && other.group === group);
      const place = [node !== LOCAL && node, hasNamesake && basename(workspace)].filter(Boolean).join(':');
      const bar = barOf(succeeded, failed, leftIn(pool), Math.min(WIDEST_BAR, Math.floor(columns / 6)));
      const runs = bar
        .match(/#+|x+|\.+/g)
        ?.map((run) => span(run, run[0] === '#' ? 'good' : run[0] === 'x' ? 'bad' : 'muted'));
      return [
        ...text(`Pool ${group}${place && ` · ${place}`} `, 'bold'),
        ...(waiting > 0 && agents === 0 ? text('has no agent ', 'warning') : []),
        ...[span('['), ...(runs ?? []), span('] ')],
        ...text(countsOf(pool)),
      ];
    });
  return lines.length > MOST_SHOWN
    ? [...lines.slice(0, MOST_SHOWN - 1), text(`and ${lines.length - MOST_SHOWN + 1} more pools`, 'muted')]
    : lines;
}
