import { join as shellJoin } from 'shlex';
import type { Asked } from './asked.js';

/** What is known of a request whose link broke, and how to learn the rest. */
export function describeUnknownOutcome({ method, params }: Asked, node: string): string {
  const cs = (...words: string[]) => `\`${shellJoin(['cs', ...words, '--node', node])}\``;
  switch (method) {
    case 'queue.send':
      return `the message may or may not have been queued; check ${cs('queue', 'list', '--done')} before sending it again`;
    case 'queue.stream':
      return 'the stream was written up to its last chunk, which may or may not have been; look at the tab before sending the rest';
    case 'queue.wait':
      return `the message is stored there, and is delivered without the link; ${cs('queue', 'wait', params.ids[0] ?? 'ID')} goes on waiting`;
    case 'shell.exec':
    case 'shell.wait': {
      const started = method === 'shell.wait' || params.fromByte !== undefined;
      const state = started ? 'had started, and goes on without the link' : 'may or may not have started';
      return `the command ${state}; read ${cs('terminal', 'log', '-t', params.name)} before running it again`;
    }
    case 'log.follow':
      return `the log is kept there${params.fromByte === undefined ? '' : `; go on with --from-byte ${params.fromByte}`}`;
    default:
      return 'the outcome is unknown; check it there before trying again';
  }
}
