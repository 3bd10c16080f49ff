import type { ConfigFile } from '../../core/config/config.js';
import type { TabRegistry } from '../../core/tabs/registry.js';
import { callerTab, selectTabs } from '../../core/tabs/select.js';
import { type CsError, isCsError, withSuffix } from '../../protocol/errors.js';
import type { Call } from '../../protocol/handlers.js';
import type { MethodName, Result } from '../../protocol/methods/index.js';
import { LOCAL } from '../../protocol/views.js';
import { type Asked, routingOf } from './asked.js';
import { Directory } from './directory.js';
import { forward } from './forward.js';
import { gather, watchAllSurveys } from './gather.js';
import { labelled } from './labels.js';
import { presetOf, withPresetApplied } from './launch.js';
import type { Link } from './link.js';
import type { Links } from './links.js';

interface Services {
  links: Links;
  registry: TabRegistry;
  config: ConfigFile;
  hasSurvey(id: string): boolean;
}

type Here = (call: Call<unknown>) => Promise<unknown>;

function tabNamedIn({ params }: Asked): string | undefined {
  return 'selector' in params ? params.selector.name : 'name' in params ? params.name : undefined;
}

/** Decides which machine carries out a request that was made on this one. */
export class Router {
  private readonly directory: Directory;

  constructor(private readonly services: Services) {
    this.directory = new Directory(services.links);
  }

  async route(request: { method: MethodName; params: unknown; node?: string }, call: Call<unknown>, here: Here) {
    const { links, config } = this.services;
    const asked = request as Asked;
    links.offerAgent(call.caller.sshAgent);
    // An agent's tool has chosen between its own argument and the preset's.
    const byPreset = asked.method === 'tabs.new' && !asked.params.byAgent && presetOf(asked.params, config.read());
    const node = request.node ?? (byPreset ? byPreset.node : undefined);
    if (node !== undefined) return node === LOCAL ? here(call) : this.send(links.named(node), asked, call);

    const { spans, namesNoTab } = routingOf(asked);
    if (spans === 'surveys') return this.allSurveys(call, here);
    if (spans === 'watched surveys') return watchAllSurveys(links.all(), call, here);
    if (spans === 'subshells') return this.allSubshells(call, here);
    if (spans) return this.toSurvey(spans.survey, asked, call, here);
    const name = call.caller.anyNode && !namesNoTab && tabNamedIn(asked);
    return name && links.all().length > 0 ? this.toTab(name, asked, call, here) : here(call);
  }

  private async send(link: Link, asked: Asked, call: Call<unknown>): Promise<unknown> {
    const { registry, config } = this.services;
    const { user, workspace, anyNode } = call.caller;
    // With --node, -C is a directory there. An MCP server's workspace is one here.
    const from = callerTab(registry, call);
    const caller = {
      cwd: '/',
      user: from?.name ?? user,
      isAgent: from?.status.agent ? true : undefined,
      workspace: anyNode ? undefined : workspace,
    };
    if (asked.method !== 'tabs.new') return forward(link, asked, { ...call, caller });
    const launch = { method: asked.method, params: withPresetApplied(asked.params, config.read()) };
    const opened = (await forward(link, launch, { ...call, caller })) as Result<'tabs.new'>;
    this.directory.remember('tab', opened.tab.session_id, link);
    return opened;
  }

  private async allSubshells(call: Call<unknown>, here: Here): Promise<Result<'subshells.list'>> {
    const [own, found] = await Promise.all([
      here(call) as Promise<Result<'subshells.list'>>,
      gather(this.services.links.all(), (wire, options) => wire.call('subshells.list', {}, options)),
    ]);
    return this.directory.merge('tab', own, found);
  }

  private async allSurveys(call: Call<unknown>, here: Here): Promise<Result<'surveys.list'>> {
    const { surveys } = (await here(call)) as Result<'surveys.list'>;
    const links = this.services.links.all();
    const found = await gather(links, async (wire, options) => (await wire.call('surveys.list', {}, options)).surveys);
    return { surveys: this.directory.merge('survey', labelled(surveys, LOCAL), found) };
  }

  private async toSurvey(id: string, asked: Asked, call: Call<unknown>, here: Here): Promise<unknown> {
    const link = this.services.hasSurvey(id) ? undefined : await this.directory.findSurvey(id);
    return link ? this.send(link, asked, call) : here(call);
  }

  private async toTab(name: string, asked: Asked, call: Call<unknown>, here: Here): Promise<unknown> {
    const { directory } = this;
    const before = call.resent ? directory.recall('request', call.id) : undefined;
    if (before) return this.send(before, asked, call);
    const missing = this.missingHere(name, call);
    // A close that was carried out here must not go on to a tab of the same name elsewhere.
    const mayHaveClosed = call.resent && asked.method === 'tabs.close' && !/^t[a-z0-9]{9}$/.test(name);
    if (!missing || mayHaveClosed) return here(call);

    const link = await directory.findTab(name);
    if (link) {
      directory.remember('request', call.id, link);
      return this.send(link, asked, call);
    }
    const unasked = this.services.links.all().flatMap((other) => (other.wire ? [] : other.name));
    if (unasked.length === 0) return here(call);
    throw withSuffix(missing, `(not reached, so not asked: ${unasked.join(', ')})`);
  }

  private missingHere(name: string, call: Call<unknown>): CsError | undefined {
    try {
      selectTabs(this.services.registry, call, { name });
    } catch (error) {
      if (isCsError(error, 'no-match')) return error;
    }
    return undefined;
  }
}
