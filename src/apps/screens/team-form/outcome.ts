import type { TeamReport } from '../../../protocol/methods/team.js';
import { span, wrap } from '../kit/styled.js';
import { sanitisedLine } from '../kit/text.js';
import type { FormPage } from './page.js';

/** The page for a team that started with errors or warnings, which would be lost if the popup closed. */
export function troublePage({ team_name, host, members, warnings }: TeamReport): FormPage | undefined {
  const failures = [host, ...members].flatMap(({ handle, error }) =>
    error ? `${handle} did not start: ${error}` : [],
  );
  const notes = [
    ...failures.map((text) => span(sanitisedLine(text), 'bad')),
    ...warnings.map((text) => span(sanitisedLine(text), 'warning')),
  ];
  if (notes.length === 0) return undefined;
  return {
    content: (width) => ({
      title: [span(`Team ${team_name}`, 'bold')],
      lines: notes.flatMap((note) => [...wrap([note], width), []]),
      focus: { start: 0, end: 0 },
      hints: [['enter', 'close']],
    }),
    handle: (input) => (input.type === 'key' && ['Enter', 'Escape'].includes(input.name) ? 'back' : undefined),
  };
}
