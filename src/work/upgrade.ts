// Format 3's tables. Format 2 kept a task as a message with more fields, which becomes a task and a message of its own.
import * as z from 'zod';
import type { Database } from '../base/store/database.js';
import { parseJson } from '../base/system/expected.js';
import { textOfBody } from '../core/messages/body.js';
import { newMessageId } from '../core/messages/ledger.js';
import { attemptsOf, deliveredAt, isOpen, type Message, messageRecord, usage } from '../core/messages/message.js';
import { anySeen } from '../core/messages/receipt.js';
import type { Upgrade } from '../core/messages/store/schema.js';
import { MESSAGES } from '../core/messages/store/sqlite.js';
import { ReceiptTable } from '../core/messages/store/table.js';
import { POOLS_TABLE } from './pools/pools.js';
import { instructionFor } from './tasks/forms/wording.js';
import { HEALTH_TABLE } from './tasks/health.js';
import { BATCHES_TABLE, TASKS } from './tasks/store.js';
import { type Task, taskRecord, taskRequest } from './tasks/task.js';
import { BRANCHES_TABLE } from './worktrees/branch-store.js';

const anyPhase = z.looseObject({ is: z.string(), value: z.string().optional(), usage });

const oldTask = messageRecord.extend(taskRequest.shape).extend({
  phase: anyPhase.extend({ next: anyPhase.optional() }),
  unmet: z.array(z.string()).optional(),
  lent: z.boolean().optional(),
  checkout: z.object({ path: z.string(), back: z.string(), ready: z.boolean() }).optional(),
  tip: z.string().optional(),
  rework: z.object({ count: z.number(), says: z.string(), deliveredAt: z.number().optional(), usage }).optional(),
  checked: taskRecord.shape.checked,
  detail: z.string().optional(),
});

type OldTask = z.infer<typeof oldTask>;

const WAS_A_TASK = `json_valid(record) and (coalesce(record ->> '$.pool', record ->> '$.after', record ->> '$.check', record ->> '$.form',
  record ->> '$.branch', record ->> '$.replyTo') is not null)`;

function phaseOf({ phase, checkout, branch, check, form }: OldTask, hasBegun: boolean) {
  // Format 2 committed after the check, so a reply that had passed is checked again on the commit.
  const hasReply = phase.is === 'checking' || (checkout && phase.next?.is === 'answered');
  if (hasReply) return { is: 'running', stage: branch ? 'commit' : check ? 'check' : form ? 'form' : 'work' };
  if (phase.is === 'closing' || 'at' in phase) return phase;
  return hasBegun ? { is: 'running', stage: 'work' } : { is: 'waiting' };
}

/** `prompt` is its message, if it had one under way or has had a turn. */
function split(old: OldTask): { task?: Task; prompt?: Message } {
  const { id, phase, checkout, rework, pool, tabId, tip, unmet } = old;
  const tries = attemptsOf(old as Message);
  const isPrompting = ['waiting', 'typing', 'working'].includes(phase.is);
  const hasBegun = isPrompting && (phase.is !== 'waiting' || !!(rework || old.setback || checkout?.ready));
  const goesBack = pool && isPrompting && !hasBegun;
  const last = phase.next ?? phase;
  const answer = { source: last.source ?? 'screen', shared: last.shared ?? false };

  // Whatever became of the task, its last prompt had the ending that its turn had.
  const promptPhase = isPrompting ? phase : messageRecord.shape.phase.safeParse(last).data;
  const prompt =
    hasBegun || (!isPrompting && tries.length > 0)
      ? messageRecord.safeParse({
          ...old,
          id: newMessageId(),
          partOf: id,
          requestId: `${id}.prompt`,
          dedupeKey: undefined,
          fresh: old.fresh && !rework,
          exclusive: !!(old.check || old.form || old.branch),
          phase:
            promptPhase && (isPrompting || !isOpen({ phase: promptPhase }))
              ? promptPhase
              : { is: 'answered', at: last.at ?? null, ...answer },
        }).data
      : undefined;

  const turns = tries.filter((one) => one.deliveredAt).length;
  const hasWorker = hasBegun || phase.is === 'checking' || phase.is === 'closing';
  const attempt = { tabId, startedAt: tries[0]?.beganAt ?? old.queuedAt, prepared: true, knowsTask: turns > 0 };
  const task = taskRecord.safeParse({
    ...old,
    ...(goesBack && { tabId: pool, tab: old.group, first: undefined }),
    // A file's tasks had no mark of their own, but each had a key.
    fromFile: !!old.dedupeKey,
    parked: !!unmet?.length,
    phase: phaseOf(old, hasBegun),
    attempts: hasWorker ? [attempt] : turns > 0 ? [{ ...attempt, endedAt: last.at ?? old.queuedAt }] : [],
    work:
      ((tip || checkout?.ready) && {
        commit: tip,
        ...(checkout?.ready && { worktree: checkout.path, made: true, borrowedFrom: checkout.back }),
      }) ||
      undefined,
    prompt: hasBegun && prompt ? { id: prompt.id, taken: phase.is === 'working' && !old.attempt?.clears } : undefined,
    sent: hasBegun
      ? { turns: 0, seen: false }
      : { turns, seen: last.is === 'answered' || anySeen(tries.map((one) => one.seenByModel)), last: prompt?.id },
    says:
      isPrompting && rework ? { text: textOfBody({ kind: 'poke', from: 'cs' }, rework.says), from: 'cs' } : undefined,
    round: {
      deliveredAt: rework?.deliveredAt ?? deliveredAt(old as Message),
      answers: (rework?.count ?? 0) + (isPrompting ? 0 : 1),
      usage: last.usage ?? rework?.usage,
    },
    answer: isPrompting || turns === 0 ? undefined : answer,
    value: last.value,
  }).data;
  return { task, prompt };
}

export const upgradeIn =
  (stateDir: string): Upgrade =>
  (database: Database) => {
    database.exec([BATCHES_TABLE, BRANCHES_TABLE, HEALTH_TABLE, POOLS_TABLE].join('\n'));
    const [messages, tasks] = [
      new ReceiptTable(database, stateDir, MESSAGES),
      new ReceiptTable(database, stateDir, TASKS),
    ];
    for (const { id } of database.all<{ id: string }>(`select id from messages where ${WAS_A_TASK} order by rowid`)) {
      const [row] = database.all<{ record: string }>('select record from messages where id = $id', { id });
      const old = oldTask.safeParse(parseJson(row?.record ?? '')).data;
      const { task, prompt } = old ? split(old) : {};
      // One that cannot be read is set aside when it is next asked for, as any damaged record is.
      database.all(task ? 'delete from messages where id = $id' : "update messages set kind = 'task' where id = $id", {
        id,
      });
      if (!task) continue;
      tasks.insert(task);
      if (!prompt) continue;
      const text = `${tasks.text('bodies', id) ?? ''}`;
      const typed = old?.rework?.says ?? (task.form ? `${text.trimEnd()}\n\n${instructionFor(task.form)} ` : text);
      messages.insert(prompt);
      messages.putText('bodies', prompt.id, Buffer.from(typed));
      const reply = !isOpen(prompt) && tasks.text('replies', id);
      if (reply) messages.putText('replies', prompt.id, reply);
      database.all('update earlier_prompts set id = $own where id = $id', { id, own: prompt.id });
    }
    database.exec(`insert into pools select home, workspace, tab_group, coalesce(min(iif(open, record ->> '$.queuedAt', null)), max(record ->> '$.queuedAt'))
      from messages where kind = 'task' and json_valid(record) and record ->> '$.pool' is not null group by home`);
  };
