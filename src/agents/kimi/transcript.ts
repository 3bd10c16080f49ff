import { type Happening, textAfter } from '../events.js';
import { FinishedSubagents } from '../finished-subagents.js';
import { type LineParser, type Parts, textOfParts } from '../json-lines.js';
import { refusalOf, stoppedFor } from '../refusals.js';

interface Step {
  type: string;
  part?: { type: string; text?: string };
  finishReason?: string;
  /** Absent when the stream just ended, which kimi itself takes for the end of the turn. */
  providerFinishReason?: string;
  usage?: { inputOther: number; inputCacheRead: number; inputCacheCreation: number; output: number };
}

export interface Line {
  type: string;
  input: Parts;
  origin: { kind: string; taskId?: string };
  event: Step;
  info: { taskId: string; kind: string; detached?: boolean; status: string };
  reason?: string;
  error?: { code?: string; message?: string; details?: { statusCode?: number } };
  /** Of a step that is tried again. */
  errorName?: string;
  errorMessage?: string;
  statusCode?: number;
}

class Parser {
  /** Of the step under way, which is written a part at a time. */
  private said = '';
  /** Of steps that broke off. The model is shown them, and goes on from there. */
  private pieces = '';
  private readonly finished = new FinishedSubagents();

  parse(line: Line): Happening[] {
    const { type, input, origin, event, info, reason, error } = line;
    if (type === 'turn.step.retrying')
      return [
        {
          type: 'trouble',
          cause: refusalOf({ status: line.statusCode, kind: line.errorName, words: line.errorMessage }),
        },
      ];
    if (type === 'turn.prompt' || type === 'turn.steer')
      return this.prompt(textOfParts(input), origin, type === 'turn.steer');
    if (type === 'context.append_loop_event') return this.step(event);
    if (type === 'context.apply_compaction') return [{ type: 'compaction' }];
    if (type.startsWith('task.') && info.kind === 'agent' && info.detached) return this.task(info);
    if (type !== 'turn.ended') return [];
    this.pieces = '';
    if (reason === 'completed') return [{ type: 'turn-end' }];
    if (reason === 'cancelled') return [{ type: 'interrupt' }];
    const refusal = refusalOf({
      status: error?.details?.statusCode,
      kind: error?.code ?? reason,
      words: error?.message,
    });
    const isIncomplete = error?.code === 'provider.filtered' || /empty response/.test(error?.message ?? '');
    return isIncomplete ? [{ type: 'cut-off', words: refusal.words ?? '' }, refusal] : [refusal];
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

  private step({ type, part, finishReason, providerFinishReason, usage }: Step): Happening[] {
    if (type === 'step.begin') {
      this.said = '';
      return [...this.finished.atRequest(), { type: 'request' }];
    }
    if (part?.type === 'text') this.said += part.text;
    if (type === 'tool.call') return [{ type: 'tool-call' }];
    if (type !== 'step.end') return [];
    const whole = textAfter(this.pieces, this.said, finishReason === 'end_turn');
    this.pieces = finishReason === 'error' ? whole.text : '';
    if (!usage || finishReason === 'error') return [];
    const input = usage.inputOther + usage.inputCacheRead + usage.inputCacheCreation;
    const said = this.said ? [whole] : [];
    const endsWell = !finishReason || finishReason === 'end_turn' || finishReason === 'tool_use';
    const events: Happening[] = [{ type: 'usage', input, output: usage.output }, ...said];
    if (finishReason === 'end_turn' && !providerFinishReason)
      return [...events, { type: 'cut-off', words: 'the stream ended with no finish reason' }];
    return endsWell ? events : [...events, stoppedFor(finishReason)];
  }
}

export function newParser(): LineParser<Line> {
  const parser = new Parser();
  return (line) => parser.parse(line);
}
