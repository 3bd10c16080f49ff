import type { ReactElement } from 'react';
import { openTasksOf } from '../../../client/open-tasks.js';
import type { WatchedTab } from '../../../protocol/events.js';
import type { Viewport } from '../kit/editor/state.js';
import type { Screen } from '../kit/full-screen.js';
import { type Input, nameOf } from '../kit/keys.js';
import { noticeLines } from '../kit/notice.js';
import { Page, textColumns } from '../kit/page.js';
import { type Line, span, truncate } from '../kit/styled.js';
import { graphemes, sanitisedLine } from '../kit/text.js';
import {
  type Confirmation,
  confirmationLines,
  confirmClose,
  confirmRestart,
  jumpTo,
  switchNotifications,
} from './actions.js';
import type { Board } from './board.js';
import { showBranches } from './branches-screen.js';
import { showDialog } from './dialog-overlay.js';
import { helpScreen } from './help-screen.js';
import { tabHints } from './hints.js';
import { LastReply } from './last-reply.js';
import { rule, screenTail, summary, text } from './layout.js';
import { MessagesScreen } from './messages-screen.js';
import { poolLines } from './pools.js';
import { showLastReply } from './reply-screen.js';
import { runLines, runToMerge, showTasks } from './runs.js';
import { keyOf } from './sections.js';
import type { Session } from './session.js';
import { clearMark, pauseQueue, resumeQueue } from './steering.js';
import { SurveyOverlay } from './survey-overlay.js';
import { TabList } from './tab-list.js';
import { promptScreen } from './writing.js';

const LIST_SHARE = 0.6;
const MOST_WARNINGS = 3;
const NO_TABS = 'No tabs. `cs terminal new` opens one.';

/** Every tab, with a preview of the chosen one. */
export class TabsScreen implements Screen {
  private readonly list: TabList;
  /** By tab, so that leaving the editor keeps its text. */
  private readonly composers = new Map<string, Screen>();
  private readonly lastReply: LastReply;
  private confirmation: Confirmation | undefined;
  private filtering = false;
  private zoomed = false;
  private listRows = 1;

  constructor(
    private readonly session: Session,
    private readonly board: Board,
  ) {
    this.lastReply = new LastReply(session);
    this.list = new TabList(board);
    this.list.refresh();
  }

  view(size: Viewport): ReactElement {
    const { list, session } = this;
    list.refresh();
    const columns = textColumns(size);
    const header = [
      summary(this.board.tabs(), columns),
      ...this.warnings(),
      ...runLines(this.board, columns),
      ...poolLines(this.board, columns),
    ];
    const keys = [...(session.notice ? noticeLines(session.notice, size) : []), ...this.keyLines(columns)];
    const room = size.rows - header.length - 2;
    const wanted = this.zoomed ? 1 : Math.min(Math.max(1, list.length), Math.ceil(room * LIST_SHARE));
    this.listRows = Math.max(1, Math.min(wanted, room + 1 - keys.length));
    const { titles, lines, scroll } = list.draw(columns, this.listRows);
    const preview = this.preview(columns, room + 1 - keys.length - this.listRows);
    const body = lines.length > 0 ? lines : [text(list.filter ? 'No tab matches.' : NO_TABS, 'muted')];
    const fitted = (some: Line[]) => some.map((line) => truncate(line, columns));
    return (
      <Page
        {...{ size, scroll }}
        body={fitted(body)}
        header={fitted([...header, titles])}
        footer={fitted([...preview, ...keys])}
      />
    );
  }

  async handle(inputs: Input[]): Promise<void> {
    for (const input of inputs) {
      const { confirmation } = this;
      const key = nameOf(input);
      this.confirmation = undefined;
      if (confirmation) confirmation.choices.find((choice) => choice.key === key)?.act();
      else if (this.filtering && this.editFilter(input)) this.list.refresh();
      else if (!this.navigate(key) && this.list.current) await this.act(key, this.list.current);
    }
  }

  private get hasOpenTasks(): boolean {
    return this.board.runs().some((run) => openTasksOf(run).length > 0);
  }

  private warnings(): Line[] {
    const { machines, lost } = this.board;
    const troubled = [...machines.values()].filter(({ trouble }) => trouble);
    const each = troubled.map(({ name, trouble }) =>
      trouble === 'connecting' ? text(`${name} is connecting`, 'muted') : text(`${name} is offline: ${trouble}`, 'bad'),
    );
    const together = text(`Not reached: ${troubled.map(({ name }) => name).join(', ')}`, 'bad');
    const restorable = text(`${lost.size} lost with the tmux server; \`cs restore --all\` reopens them`, 'warning');
    return [...(each.length > MOST_WARNINGS ? [together] : each), ...(lost.size > 0 ? [restorable] : [])];
  }

  private preview(columns: number, rows: number): Line[] {
    const tab = this.list.current;
    if (!tab || rows < 2) return [];
    const title = rule([...text(tab.name, 'bold'), ...text(` ${tab.cwd}`, 'muted')], columns);
    const reply = rows > 4 && this.lastReply.of(tab);
    const head = reply ? [title, [...text('Last reply: ', 'accent'), ...text(reply)]] : [title];
    return [...head, ...screenTail(this.session.previewOf(tab)?.rows ?? [], rows - head.length, columns)];
  }

  private keyLines(columns: number): Line[] {
    const { confirmation, filtering, list } = this;
    if (confirmation) return confirmationLines(confirmation, columns);
    const filter = [...text(`/${list.filter}`), filtering ? span(' ', 'inverse') : span('  esc clears', 'muted')];
    if (filtering) return [filter];
    return [...(list.filter ? [filter] : []), tabHints(list.tabs, list.current, this.hasOpenTasks, columns)];
  }

  /** Returns whether the input was for the filter. */
  private editFilter(input: Input): boolean {
    const { list } = this;
    if (input.type !== 'key') list.filter = (list.filter + sanitisedLine(input.text)).slice(0, 200);
    else if (input.name === 'BSpace') list.filter = graphemes(list.filter).slice(0, -1).join('');
    else if (input.name === 'Enter') this.filtering = false;
    else if (input.name === 'Escape') [list.filter, this.filtering] = ['', false];
    else return false;
    return true;
  }

  /** Returns whether the key was one that needs no tab. */
  private navigate(key: string): boolean {
    const { list, session, listRows } = this;
    const [all, page] = [list.length, Math.max(1, listRows - 1)];
    const steps: Record<string, number> = {
      ...{ Up: -1, k: -1, 'C-p': -1, Down: 1, j: 1, 'C-n': 1 },
      ...{ PageUp: -page, PageDown: page, Home: -all, g: -all, End: all, G: all },
    };
    if (steps[key]) list.move(steps[key]);
    else if (key === '/') this.filtering = true;
    else if (key === ' ') this.zoomed = !this.zoomed;
    else if (key === 'b') session.attempt(showBranches(session, list.current ?? runToMerge(this.board)));
    else if (key === 't') this.answerTasks();
    else if (key === '?') session.overlay = helpScreen(session);
    else if (key === 'Escape' && (list.filter || this.zoomed)) [list.filter, this.zoomed] = ['', false];
    else if (['q', 'Escape', 'C-c'].includes(key)) session.quit();
    else return false;
    return true;
  }

  private async act(key: string, tab: WatchedTab): Promise<void> {
    const { session, composers } = this;
    if (key === 'Enter') await jumpTo(session, tab);
    else if (key === 'l') session.attempt(showLastReply(session, tab));
    else if (key === 'd') this.answerDialog(tab);
    else if (key === 'P') pauseQueue(session, tab);
    else if (key === 'R') resumeQueue(session, tab);
    else if (key === 'r') this.confirmation = confirmRestart(session, tab);
    else if (key === 'x') this.confirmation = confirmClose(session, tab);
    else if (key === 'n') switchNotifications(session, tab);
    else if (key === 'a') this.answerSurvey(tab);
    else if (key === 'm') {
      session.overlay = new MessagesScreen(session, tab);
      clearMark(session, tab, 'failed');
    } else if (key === 'p') {
      const composer = composers.get(keyOf(tab)) ?? promptScreen(session, tab);
      composers.set(keyOf(tab), composer);
      session.overlay = composer;
    }
  }

  private answerTasks(): void {
    if (this.hasOpenTasks) this.session.attempt(showTasks(this.session, this.board));
    else this.session.notice = { text: 'No task of a run waits for an answer.', tone: 'warning' };
  }

  private answerDialog(chosen: WatchedTab): void {
    const tab = [chosen, ...this.list.tabs].find(({ state }) => state === 'blocked');
    if (tab) this.session.attempt(showDialog(this.session, tab));
    else this.session.notice = { text: 'No dialog is open.', tone: 'warning' };
  }

  private answerSurvey(chosen: WatchedTab): void {
    const { session, board } = this;
    const tab = [chosen, ...this.list.tabs].find((candidate) => board.surveyOf(candidate));
    const survey = tab && board.surveyOf(tab);
    const isOpen = () => board.machines.get(tab?.node ?? '')?.surveys.has(survey?.id ?? '') ?? false;
    if (survey) session.overlay = new SurveyOverlay(session, survey, tab.node, isOpen);
    else session.notice = { text: 'No survey is open. A dialog is answered with d.', tone: 'warning' };
  }
}
