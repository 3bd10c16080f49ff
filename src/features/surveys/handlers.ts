import { join } from 'node:path';
import { workingTreeOf } from '../../base/git/layout.js';
import { pause } from '../../base/system/async.js';
import type { TabRegistry } from '../../core/tabs/registry.js';
import { callerTab, noMatch, selectTabs } from '../../core/tabs/select.js';
import type { Tab } from '../../core/tabs/tab.js';
import { existingDirectory } from '../../core/tabs/workspace.js';
import { CsError } from '../../protocol/errors.js';
import type { Call, Handlers } from '../../protocol/handlers.js';
import type { AskSurvey, surveyMethods } from '../../protocol/methods/surveys.js';
import { attends } from '../../terminal/tmux/clients.js';
import type { Presenter } from './presenter.js';
import { type Survey, viewOf } from './record.js';
import type { Surveys } from './surveys.js';

interface SurveyServices {
  registry: TabRegistry;
  surveys: Surveys;
  presenter: Presenter;
  /** The clients whose survey popup is connected. */
  popups: Set<{ client: string }>;
}

export function surveyHandlers(services: SurveyServices): Handlers<typeof surveyMethods> {
  const { registry, surveys, presenter, popups } = services;
  const visibleTo = (call: Pick<Call, 'canSee'>) => (survey: Survey) => call.canSee(survey.tabs[0].id);

  function followupDirFor(request: AskSurvey, tab: Tab, call: Call): string | undefined {
    if (request.followupDir) return join(existingDirectory(request.followupDir, call.caller.cwd), 'followups');
    if (!request.followup) return undefined;
    const asker = callerTab(registry, call);
    const { team, workspace, cwd } = tab.record;
    return join(asker?.record.team?.dir ?? team?.dir ?? workingTreeOf(workspace, cwd), 'followups');
  }

  async function raise(request: AskSurvey, call: Call): Promise<Survey> {
    const [first, ...others] = selectTabs(registry, call, request.selector);
    const followupDir = followupDirFor(request, first, call);
    if (request.options.length === 0 && !followupDir)
      throw new CsError('usage', 'a survey needs an option or a follow-up; pass --option or --followup');
    const audience = await presenter.look();
    const tabIds = [first, ...others].map(({ id }) => id);
    const parked = !audience.clients.some((client) => attends(audience, client, tabIds));
    const to = request.selector.name ? first.name : first.record.group;
    if (parked && !request.park)
      throw noMatch(`no client is attached to the session of "${to}"; attach with \`cs attach\`, or wait with --park`);
    const nameOf = ({ id, name }: Tab) => ({ id, name });
    return surveys.add({
      requestId: call.id,
      body: request.body,
      options: request.options,
      to,
      followupDir,
      parked,
      title: request.title?.trim() ? request.title : null,
      from: call.guest ?? request.from ?? callerTab(registry, call)?.name ?? call.caller.user,
      tabs: [nameOf(first), ...others.map(nameOf)],
    });
  }

  return {
    'surveys.ask': async (request, call) =>
      surveys.waitFor(surveys.askedBy(call.id) ?? (await raise(request, call)), call.signal),

    'surveys.list': (_, call) => ({ surveys: surveys.open().filter(visibleTo(call)).map(viewOf) }),

    'surveys.answer'({ id, ...reply }, call) {
      const survey = surveys.get(id);
      if (survey && visibleTo(call)(survey)) return surveys.settle(survey, reply, call.id);
      throw new CsError('failed', `no survey "${id}" is open; \`cs inbox\` lists those that are`);
    },

    async 'surveys.watch'({ client }, call) {
      let shown: string | undefined;
      const update = () => {
        const open = (client ? presenter.surveysFor(client) : surveys.open()).filter(visibleTo(call));
        const ids = open.map(({ id }) => id).join();
        if (ids !== shown) void call.emit({ surveys: open.map(viewOf) });
        shown = ids;
      };
      if (client && !presenter.hasLooked) await presenter.look();
      const popup = { client: client ?? '' };
      popups.add(popup);
      const stop = presenter.changed.on(update);
      update();
      await pause(Number.POSITIVE_INFINITY, call.signal);
      stop();
      popups.delete(popup);
      return null;
    },
  };
}
