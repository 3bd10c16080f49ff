import { setImmediate } from 'node:timers/promises';
import type { Profile } from '../../agents/profile.js';
import { KeyedMutex, Topic, within } from '../../base/system/async.js';
import { bodyOf, checkSize, isCommand, textOfBody } from '../../core/messages/body.js';
import { atRest, lookAt, noMatch, type Seen, selectAndLook, selectTabs } from '../../core/tabs/select.js';
import { CsError, toWireError } from '../../protocol/errors.js';
import type { Params } from '../../protocol/methods/index.js';
import type { Content, Send, SendEach, Sent, SentEach } from '../../protocol/methods/queue.js';
import type { TaskRequest } from '../tasks/task.js';
import { askAgain } from './asking.js';
import { storeBatch } from './batch.js';
import { BranchNames } from './branch-names.js';
import { checkFresh, type Destination, hasAgent, poolDestination, type Sender, tabDestination } from './destination.js';
import type { Receipt } from './receipt.js';
import { countForLoops, requestOf } from './request.js';
import type { WorkServices } from './services.js';
import { repeatedByKey, store } from './storing.js';
import { checkOf, dependencyNamed, distinct, type SharedTerms, sharedTermsOf } from './terms.js';

/** `continues` is for more work on a branch that exists. */
type Request = Send & { continues?: boolean };

function checkContent(content: Content, profiles: Profile[]): void {
  checkSize(content.as === 'raw' ? Buffer.byteLength(content.base64, 'base64') : Buffer.byteLength(content.text));
  if (content.as === 'poke' && !content.text.trim())
    throw new CsError('usage', 'the text is empty; say something, or pass - to read standard input');
  const known = [...profiles.map(({ name }) => name), 'auto', 'shell'];
  if (content.as !== 'verbatim' || known.includes(content.submit)) return;
  throw new CsError('usage', `--submit "${content.submit}" is no agent; use one of ${known.join(', ')}`);
}

export class Enqueuer {
  /** Keyed by workspace, so that two requests cannot store the same task or take the same branch name. */
  private readonly planning = new KeyedMutex();

  constructor(private readonly services: WorkServices) {}

  async send(request: Request, call: Sender): Promise<Sent> {
    const { services } = this;
    const { registry, queues, config } = services;
    const { content, selector } = request;
    checkContent(content, config.read().profiles);
    const shared = await sharedTermsOf(request, call, services);
    if (request.any) return this.sendToPool(request, shared, call);
    if (request.branch !== undefined && (!selector.name || selector.others))
      throw new CsError('usage', 'a branch is for one agent; add --any, or name a tab');
    const resting = await atRest(selectTabs(registry, call, selector));
    const selected = resting ?? (await selectAndLook(registry, call, selector));
    const agentsOnly =
      !selector.name && (content.as === 'poke' || (content.as === 'verbatim' && content.submit === 'auto'));
    const chosen = selected.filter((seen) => !agentsOnly || hasAgent(seen, services));
    const skipped = selected.filter((seen) => !chosen.includes(seen)).map(({ tab }) => tab.name);
    if (chosen.length === 0) throw noMatch(`no tab of group "${selector.group}" runs an agent (${skipped.join(', ')})`);
    const tabs = chosen.map(({ tab }) => tab);
    if (request.awaits) this.services.waits.refuseCircle(call, tabs);

    // Tabs at rest are looked at while the message is stored. The pause lets tmux start first.
    const looking = resting ? lookAt(tabs).catch(() => chosen) : Promise.resolve(chosen);
    if (resting) await setImmediate().then(() => setImmediate());

    // The sender may have given up while tmux was slow to answer.
    if (request.answerWithinMs !== undefined) call.signal.throwIfAborted();
    const messages: Receipt[] = [];
    const warnings = this.warningsOf(shared);
    const refused: Sent['refused'] = [];
    for (const seen of chosen) {
      try {
        const destination = tabDestination(seen, content, call, services);
        const { message, warning } = await this.queue(destination, request, call, shared);
        messages.push(message);
        if (warning) warnings.push(warning);
      } catch (error) {
        if (chosen.length === 1) throw error;
        refused.push(toWireError(error));
      }
    }
    await Promise.all([queues.ledger.store.flush(), within(request.answerWithinMs, this.dispatch(looking))]);
    return { messages: await services.receipts.views(messages.map(({ id }) => id)), skipped, refused, warnings };
  }

  async sendEach(request: SendEach, call: Sender): Promise<SentEach> {
    const { services } = this;
    const { selector, any } = request;
    if (!any && (!selector.name || selector.others))
      throw new CsError('usage', 'each task is for one agent; add --any to share them out, or name a tab');
    const [seen] = any ? [] : await selectAndLook(services.registry, call, selector);
    const destination = seen
      ? tabDestination(seen, { as: 'poke', text: '' }, call, services)
      : poolDestination(selector, call, services);
    if (request.awaits) this.services.waits.refuseCircle(call, seen ? [seen.tab] : [destination.address]);
    const { ids, repeated, warnings } = await this.planning.run(destination.address.workspace, () =>
      storeBatch(request, destination, call, services),
    );
    await Promise.all([services.queues.ledger.store.flush(), this.dispatch(Promise.resolve(seen ? [seen] : []))]);
    const messages = request.receipts ? await services.receipts.views(ids, true) : [];
    return { ids, messages, repeated, warnings: [...warnings, ...(await this.stallsOf(destination))] };
  }

  async stream({ selector, stream, base64, maxHoldMs }: Params<'queue.stream'>, call: Sender): Promise<null> {
    const tabs = selectTabs(this.services.registry, call, selector);
    const workers = tabs.map((tab) => this.services.queues.workerOf(tab));
    const end = () => {
      for (const worker of workers) {
        worker.streams.end(new CsError('interrupted', 'the stream was ended by its caller'), stream);
        worker.kick();
      }
      return null;
    };
    if (base64 === undefined) return end();
    const bytes = Buffer.from(base64, 'base64');
    checkSize(bytes.length);
    if (bytes.length === 0) return null;

    const left = new Set(tabs);
    const progress = new Topic();
    let failure: unknown;
    try {
      for (const tab of tabs) {
        const done = (error?: unknown) => {
          failure ??= error;
          left.delete(tab);
          progress.emit();
        };
        this.services.queues
          .workerOf(tab)
          .streams.add({ stream, seq: this.services.queues.ledger.nextSeq(), bytes, done });
        this.services.queues.workerOf(tab).kick();
      }
      await this.services.waits.until({
        call,
        maxHoldMs,
        pending: () => (failure ? [] : [...left]),
        wakeOn: progress.on,
      });
      if (failure) throw failure;
      return null;
    } catch (error) {
      end();
      throw error;
    }
  }

  private async sendToPool(request: Request, shared: SharedTerms, call: Sender): Promise<Sent> {
    const { ledger } = this.services.queues;
    if (request.content.as !== 'poke') throw new CsError('usage', 'a pool takes only prose; use `cs poke`');
    const destination = poolDestination(request.selector, call, this.services);
    if (request.awaits) this.services.waits.refuseCircle(call, [destination.address]);
    const { message, warning } = await this.queue(destination, request, call, shared);
    await ledger.store.flush();
    const stalls = (await within(request.answerWithinMs, this.stallsOf(destination))) ?? [];
    const warnings = [...this.warningsOf(shared), ...(warning ? [warning] : []), ...stalls];
    return { messages: await this.services.receipts.views([message.id]), skipped: [], refused: [], warnings };
  }

  private warningsOf({ replyTo }: SharedTerms): string[] {
    const tab = replyTo && this.services.registry.get(replyTo.tabId);
    if (!tab || tab.status.agent || tab.record.harness) return [];
    return [`"${tab.name}" runs no agent, so the reply will wait in its queue until it does`];
  }

  private async stallsOf({ address, tabs }: Destination): Promise<string[]> {
    if (!address.pool) return [];
    await lookAt(tabs.filter(({ observer }) => !observer.last));
    const stall = this.services.members.stallOf(address);
    return stall ? [`the pool "${address.group}" ${stall.text}; ${stall.remedy}`] : [];
  }

  private async queue(destination: Destination, request: Request, call: Sender, shared: SharedTerms) {
    if (request.branch === undefined) return this.store(destination, request, call, shared);
    return this.planning.run(destination.address.workspace, async () =>
      this.store(destination, request, call, shared, await BranchNames.at(destination, call, this.services.tasks)),
    );
  }

  private store(destination: Destination, request: Request, call: Sender, shared: SharedTerms, names?: BranchNames) {
    const { ledger, tasks, receipts } = this.services;
    const { address, tabs, kind } = destination;
    const { content, branch, continues, dedupeKey } = request;
    const common = requestOf(destination, request, call, this.services);
    const body =
      content.as === 'raw'
        ? Buffer.from(content.base64, 'base64')
        : Buffer.from(bodyOf(kind === 'raw' ? 'shell' : kind, content.text, common.from));
    if (request.fresh && !names) checkFresh(destination);
    const asked: TaskRequest = {
      ...common,
      ...shared,
      agent: content.as === 'verbatim' && kind === 'verbatim' && content.submit !== 'auto' ? content.submit : undefined,
      command: (kind === 'verbatim' && isCommand({ kind }, body.toString())) || undefined,
      after: distinct(request.after?.map((name) => dependencyNamed(name, address.tabId, call, receipts)) ?? []),
      check: checkOf(request.check, request),
    };
    const left = request.asks && !address.pool ? askAgain(tabs[0], body, request, asked, this.services) : undefined;
    if (left)
      return { message: left, warning: `"${address.tab}" has had this text as ${left.id}, so it is not sent again` };
    if (names && branch !== undefined) {
      const isRepeat = tasks.store.byRequest(address.tabId, call.id) ?? repeatedByKey(asked, body, this.services);
      asked.branch = isRepeat || continues ? { name: branch, continues, ...names.start } : names.take(branch);
    }

    const message = store(asked, body, !!request.coalesce, this.services);
    countForLoops(asked, message.requestId === call.id, call, this.services);
    const first = dedupeKey && ledger.body(message);
    if (!first || textOfBody(message, first.toString()) === textOfBody(asked, body.toString())) return { message };
    const warning = `${message.id} to "${address.tab}" has that --dedupe-key and another text, so this one was not sent; use a new key for a new text`;
    return { message, warning };
  }

  /** The hold is known before the acknowledgement, which says why a message waits. */
  private async dispatch(looking: Promise<Seen[]>): Promise<void> {
    for (const { tab, snapshot } of await looking) {
      const worker = this.services.queues.workerOf(tab);
      tab.setStatus({ hold: worker.holdAt(snapshot) ?? null });
      worker.kick();
    }
  }
}
