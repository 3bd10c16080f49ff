import type { Happening } from './events.js';

/**
 * For an agent that records the end of a subagent, but not always that the model was told. Until it is, the work goes
 * on: the next request has the result, whether a turn was under way or one is begun for it.
 */
export class FinishedSubagents {
  private readonly ids: string[] = [];

  add(id: string): [] {
    this.ids.push(id);
    return [];
  }

  atRequest(): Happening[] {
    return this.ids.splice(0).map((id) => ({ type: 'subagent-ended', id }));
  }
}
