import { failureEvent, type Happening } from '../events.js';
import { FinishedSubagents } from '../finished-subagents.js';
import { type LineParser, type Parts, textOfParts } from '../json-lines.js';

interface Step {
  type: string;
  part?: { type: string; text?: string };
  finishReason?: string;
  usage?: { inputOther: number; inputCacheRead: number; inputCacheCreation: number; output: number };
}

export interface Line {
  type: string;
  input: Parts;
  origin: { kind: string; taskId?: string };
  event: Step;
  info: { taskId: string; kind: string; detached?: boolean; status: string };
  reason?: string;
  error?: unknown;
}

class Parser {
  /** Of the step under way, which is written a part at a time. */
  private said = '';
  private readonly finished = new FinishedSubagents();

  parse({ type, input, origin, event, info, reason, error }: Line): Happening[] {
    if (type === 'turn.prompt' || type === 'turn.steer')
      return this.prompt(textOfParts(input), origin, type === 'turn.steer');
    if (type === 'context.append_loop_event') return this.step(event);
    if (type === 'context.apply_compaction') return [{ type: 'compaction' }];
    if (type.startsWith('task.') && info.kind === 'agent' && info.detached) return this.task(info);
    if (type !== 'turn.ended') return [];
    if (reason === 'completed') return [{ type: 'turn-end' }];
    return [reason === 'cancelled' ? { type: 'interrupt' } : failureEvent(JSON.stringify(error ?? ''))];
  }

  private prompt(text: string, { kind, taskId }: Line['origin'], joins: boolean): Happening[] {
    if (kind === 'user') return [{ type: 'prompt', by: 'user', text, joins }];
    if (!taskId) return [{ type: 'prompt', by: 'agent', about: 'other', joins }];
    return [
      { type: 'prompt', by: 'agent', about: { subagent: taskId }, joins },
      { type: 'subagent-ended', id: taskId },
    ];
  }

  private task({ taskId: id, status }: Line['info']): Happening[] {
    if (status === 'running') return [{ type: 'subagent-started', id }];
    return status === 'killed' ? [{ type: 'subagent-ended', id }] : this.finished.add(id);
  }

  private step({ type, part, finishReason, usage }: Step): Happening[] {
    if (type === 'step.begin') {
      this.said = '';
      return this.finished.atRequest();
    }
    if (part?.type === 'text') this.said += part.text;
    if (type === 'tool.call') return [{ type: 'tool-call' }];
    if (type !== 'step.end' || !usage) return [];
    const input = usage.inputOther + usage.inputCacheRead + usage.inputCacheCreation;
    const said: Happening[] = this.said ? [{ type: 'text', text: this.said, final: finishReason === 'end_turn' }] : [];
    return [{ type: 'usage', input, output: usage.output }, ...said];
  }
}

export function newParser(): LineParser<Line> {
  const parser = new Parser();
  return (line) => parser.parse(line);
}
