import { CsError } from '../../../protocol/errors.js';
import type { SeatReport, TeamReport } from '../../../protocol/methods/team.js';
import type { CommonOptions } from '../support/command.js';
import { note, table } from '../support/output.js';
import { fail, report } from '../support/result.js';

export function reportTrouble(seats: SeatReport[], warnings: string[] = []): void {
  for (const warning of [...warnings, ...seats.flatMap((seat) => seat.warning ?? [])]) note(`warning: ${warning}`);
  for (const { handle, error } of seats.filter(({ outcome }) => outcome === 'failed'))
    fail(new CsError('failed', `${handle} did not start: ${error}`));
}

export const seatTable = (seats: SeatReport[]): string => table(seats.map(({ handle, outcome }) => [handle, outcome]));

export function reportTeam(options: CommonOptions, team: TeamReport): void {
  const seats = [team.host, ...team.members];
  report(options, team, seatTable(seats));
  reportTrouble(seats, team.warnings);
}
