import type { SeatReport, TeamReport } from '../../../protocol/methods/team.js';
import { type CommonOptions, report } from '../support/command.js';
import { note, table } from '../support/output.js';

export function reportTrouble(seats: SeatReport[], warnings: string[] = []): void {
  for (const warning of warnings) note(`warning: ${warning}`);
  for (const { handle, error } of seats.filter(({ outcome }) => outcome === 'failed')) {
    note(`${handle} did not start: ${error}`);
    process.exitCode = 1;
  }
}

export const seatTable = (seats: SeatReport[]): string => table(seats.map(({ handle, outcome }) => [handle, outcome]));

export function reportTeam(options: CommonOptions, team: TeamReport): void {
  const seats = [team.host, ...team.members];
  report(options, team, seatTable(seats));
  reportTrouble(seats, team.warnings);
}
