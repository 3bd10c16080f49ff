// `cs terminal team` on a terminal: sets up a team, or loads one.
import { resolve } from 'node:path';
import type { ReactElement } from 'react';
import type { Client } from '../../../client/client.js';
import { ConfigFile } from '../../../core/config/config.js';
import { rootOf } from '../../../core/tabs/workspace.js';
import type { NewTeam, TeamReport } from '../../../protocol/methods/team.js';
import { expandHome } from '../../../protocol/paths.js';
import type { Viewport } from '../kit/editor/state.js';
import { FullScreen, type Screen } from '../kit/full-screen.js';
import { type Input, nameOf } from '../kit/keys.js';
import { type Notice, noticeOf } from '../kit/notice.js';
import { textColumns } from '../kit/page.js';
import { Chooser } from './chooser.js';
import { Frame } from './frame.js';
import { troublePage } from './outcome.js';
import type { FormPage } from './page.js';

type Start = (team: NewTeam | string) => Promise<TeamReport>;

class TeamForm implements Screen {
  private readonly terminal = new FullScreen();
  private readonly frame = new Frame();
  /** The pages that Esc goes back to. */
  private earlier: FormPage[] = [];
  private notice: Notice | undefined;
  private report: TeamReport | undefined;
  private starting = false;

  constructor(
    private page: FormPage,
    private readonly start: Start,
    private readonly done: (report: TeamReport | undefined) => void,
  ) {
    this.terminal.show(this);
  }

  view(size: Viewport): ReactElement {
    return this.frame.draw(this.page.content(textColumns(size)), this.notice, size);
  }

  handle(inputs: Input[]): void {
    for (const input of inputs) {
      if (nameOf(input) === 'C-c') this.finish();
      else if (!this.starting) this.follow(input);
    }
  }

  private follow(input: Input): void {
    this.notice = undefined;
    try {
      const step = this.page.handle(input);
      if (step === 'back') this.goBack();
      else if (step && 'start' in step) void this.startTeam(step.start);
      else if (step) [this.earlier, this.page] = [[...this.earlier, this.page], step.open];
    } catch (error) {
      this.notice = noticeOf(error);
    }
  }

  private goBack(): void {
    const previous = this.earlier.pop();
    if (previous) this.page = previous;
    else this.finish();
  }

  private async startTeam(team: NewTeam | string): Promise<void> {
    [this.starting, this.notice] = [true, { text: 'Starting the team…', tone: 'good' }];
    try {
      this.report = await this.start(team);
      const trouble = troublePage(this.report);
      if (trouble) [this.earlier, this.page, this.notice] = [[], trouble, undefined];
      else this.finish();
    } catch (error) {
      this.notice = noticeOf(error);
    }
    this.starting = false;
    this.terminal.redraw();
  }

  private finish(): void {
    this.terminal.close();
    this.done(this.report);
  }
}

/** Resolves with nothing when the person leaves without starting a team. */
export function runTeamForm(client: Client, start: Start): Promise<TeamReport | undefined> {
  const workspace = rootOf(client.caller);
  const chooser = new Chooser(workspace, Object.keys(new ConfigFile().read().presets));
  const inWorkspace = (dir: string) => resolve(workspace, expandHome(dir));
  const startThere: Start = (team) =>
    start(typeof team === 'string' ? inWorkspace(team) : { ...team, dir: inWorkspace(team.dir) });
  return new Promise((done) => new TeamForm(chooser, startThere, done));
}
