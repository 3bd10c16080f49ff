import { RecordFolder } from '../../base/store/folder.js';
import { pause, startTimer, Topic } from '../../base/system/async.js';
import type { TabRegistry } from '../../core/tabs/registry.js';
import { noMatch } from '../../core/tabs/select.js';
import { CsError } from '../../protocol/errors.js';
import type { Params } from '../../protocol/methods/index.js';
import type { SurveyOutcome, SurveyView } from '../../protocol/surveys.js';
import { randomId } from '../../protocol/text.js';
import { writeFollowup } from './followup.js';
import { type Survey, surveyRecord, tabIdsOf, viewOf } from './record.js';

/** How long a new daemon keeps a survey open for its caller to come back. */
const RETURN_MS = 10_000;
/** How long an answer is kept for a caller whose connection broke as it was sent. */
const ANSWER_KEPT_MS = 60_000;

type Reply = Omit<Params<'surveys.answer'>, 'id'>;

function resultOf(survey: Survey, { index, text, dismiss }: Reply): SurveyOutcome {
  const blank = { label: null, index: null, followup: null };
  if (dismiss) return { outcome: 'dismissed', ...blank };
  if (text !== undefined && survey.followupDir)
    return { outcome: 'followup', ...blank, followup: writeFollowup(survey.followupDir, survey, text) };
  const label = survey.options[(index ?? 0) - 1];
  if (label !== undefined) return { outcome: 'answered', label, index: index ?? null, followup: null };
  const choices = survey.options.map((option, at) => `${at + 1} (${option})`).join(', ');
  const cause = text === undefined ? `has no option ${index}` : 'takes no free answer';
  throw new CsError(
    'usage',
    `survey ${survey.id} ${cause}; ${choices ? `answer one of ${choices}` : 'write an answer in `cs inbox`'}`,
  );
}

/** The questions that wait for a person. Each lives as long as a caller waits on it. */
export class Surveys {
  readonly opened = new Topic<SurveyView>();
  /** `result` is undefined when the caller or the tab went away. */
  readonly closed = new Topic<{ survey: SurveyView; result?: SurveyOutcome }>();
  /** After either of those. */
  readonly changed = new Topic();
  private readonly surveys = new Map<string, Survey>();
  private readonly callers = new Map<string, number>();
  private readonly folder: RecordFolder<Survey>;

  constructor(
    stateDir: string,
    registry: TabRegistry,
    private readonly stopping: AbortSignal,
  ) {
    this.folder = new RecordFolder(stateDir, 'surveys', surveyRecord);
    for (const survey of this.folder.loadAll().sort((a, b) => a.askedAt - b.askedAt)) {
      this.surveys.set(survey.id, survey);
      startTimer(survey.settled ? ANSWER_KEPT_MS : RETURN_MS, () => this.release(survey));
    }
    registry.removed.on(() => {
      for (const survey of this.open()) if (!tabIdsOf(survey).some((id) => registry.get(id))) this.forget(survey);
    });
  }

  /** Oldest first. */
  open(): Survey[] {
    return [...this.surveys.values()].filter(({ settled }) => !settled);
  }

  list(): SurveyView[] {
    return this.open().map(viewOf);
  }

  get(id: string): Survey | undefined {
    return this.surveys.get(id);
  }

  askedBy(requestId: string): Survey | undefined {
    return [...this.surveys.values()].find((survey) => survey.requestId === requestId);
  }

  add(question: Omit<Survey, 'id' | 'askedAt'>): Survey {
    const survey = { ...question, id: `s${randomId(7)}`, askedAt: Date.now() };
    this.folder.save(survey);
    this.surveys.set(survey.id, survey);
    this.opened.emit(viewOf(survey));
    this.changed.emit();
    return survey;
  }

  /** Closes the survey if `signal` aborts first. */
  async waitFor(survey: Survey, signal: AbortSignal): Promise<SurveyOutcome> {
    const count = (change: number) => this.callers.set(survey.id, (this.callers.get(survey.id) ?? 0) + change);
    count(+1);
    try {
      while (!survey.settled) {
        signal.throwIfAborted();
        if (!this.surveys.has(survey.id)) throw noMatch(`"${survey.to}" was closed before anyone answered`);
        await pause(Number.POSITIVE_INFINITY, signal, this.changed.on);
      }
      return survey.settled.result;
    } finally {
      count(-1);
      if (survey.settled) startTimer(ANSWER_KEPT_MS, () => this.forget(survey));
      else this.release(survey);
    }
  }

  /** The first answer wins. */
  settle(survey: Survey, reply: Reply, requestId: string): SurveyOutcome {
    if (survey.settled?.requestId === requestId) return survey.settled.result;
    if (survey.settled)
      throw new CsError('failed', `survey ${survey.id} is already answered; \`cs inbox\` lists the open ones`);
    const settled = { requestId, result: resultOf(survey, reply) };
    this.folder.save({ ...survey, settled });
    survey.settled = settled;
    this.closed.emit({ survey: viewOf(survey), result: settled.result });
    this.changed.emit();
    return settled.result;
  }

  private release(survey: Survey): void {
    // A stopping daemon keeps the survey, since its callers reconnect to the next one.
    if (!this.callers.get(survey.id) && !this.stopping.aborted) this.forget(survey);
  }

  private forget(survey: Survey): void {
    this.callers.delete(survey.id);
    if (!this.surveys.delete(survey.id)) return;
    this.folder.remove(survey.id);
    if (survey.settled) return;
    this.closed.emit({ survey: viewOf(survey) });
    this.changed.emit();
  }
}
