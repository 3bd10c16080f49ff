import { setImmediate } from 'node:timers/promises';
import { mentionsAgent } from '../../agents/identify.js';
import type { Profile } from '../../agents/profile.js';
import { Topic, within } from '../../base/system/async.js';
import { CsError, toWireError } from '../../protocol/errors.js';
import type { Call } from '../../protocol/handlers.js';
import type { Params } from '../../protocol/methods/index.js';
import type { Content, Send, Sent } from '../../protocol/methods/queue.js';
import type { ConfigFile } from '../config/config.js';
import type { TabRegistry } from '../tabs/registry.js';
import {
  atRest,
  callerTab,
  callingAgent,
  lookAt,
  noMatch,
  type Seen,
  selectAndLook,
  selectTabs,
} from '../tabs/select.js';
import type { Tab } from '../tabs/tab.js';
import { askAgain } from './asking.js';
import { bodyOf, checkSize, isCommand, textOfBody } from './body.js';
import type { Exchange, LoopGuard } from './loop-guard.js';
import { isForAgent, type Message } from './message.js';
import type { Queues } from './queues.js';
import { willRelaunch } from './relaunching.js';
import type { Waits } from './waits.js';

type Sender = Omit<Call, 'emit'>;

export const hasExited = (tab: Tab): CsError =>
  new CsError(
    'failed',
    `"${tab.name}" has exited (code ${tab.record.exit?.code ?? 'unknown'}); \`cs terminal restart\` starts it again`,
  );

function checkContent(content: Content, profiles: Profile[]): void {
  checkSize(content.as === 'raw' ? Buffer.byteLength(content.base64, 'base64') : Buffer.byteLength(content.text));
  if (content.as === 'poke' && !content.text.trim())
    throw new CsError('usage', 'the text is empty; say something, or pass - to read standard input');
  const known = [...profiles.map(({ name }) => name), 'auto', 'shell'];
  if (content.as !== 'verbatim' || known.includes(content.submit)) return;
  throw new CsError('usage', `--submit "${content.submit}" is no agent; use one of ${known.join(', ')}`);
}

function kindOf(content: Content, hasAgent: boolean): Message['kind'] {
  if (content.as === 'whatever-runs') return hasAgent ? (content.poke ? 'poke' : 'verbatim') : 'shell';
  return content.as === 'verbatim' && content.submit === 'shell' ? 'shell' : content.as;
}

/** Turns requests into queued messages and stream chunks. */
export class Enqueuer {
  constructor(
    private readonly registry: TabRegistry,
    private readonly queues: Queues,
    private readonly waits: Waits,
    private readonly config: ConfigFile,
    private readonly loops: LoopGuard,
  ) {}

  async send(request: Send, call: Sender): Promise<Sent> {
    const { content, selector } = request;
    checkContent(content, this.config.read().profiles);
    const resting = await atRest(selectTabs(this.registry, call, selector));
    const selected = resting ?? (await selectAndLook(this.registry, call, selector));
    const agentsOnly =
      !selector.name && (content.as === 'poke' || (content.as === 'verbatim' && content.submit === 'auto'));
    const chosen = selected.filter((seen) => !agentsOnly || this.hasAgent(seen));
    const skipped = selected.filter((seen) => !chosen.includes(seen)).map(({ tab }) => tab.name);
    if (chosen.length === 0) throw noMatch(`no tab of group "${selector.group}" runs an agent (${skipped.join(', ')})`);
    if (request.awaits)
      this.waits.refuseCircle(
        call,
        chosen.map(({ tab }) => tab),
      );

    // Tabs at rest are looked at while the message is stored. The pause lets tmux start first.
    const looking = resting ? lookAt(chosen.map(({ tab }) => tab)).catch(() => chosen) : Promise.resolve(chosen);
    if (resting) await setImmediate().then(() => setImmediate());

    // Its sender may have given up while tmux did not answer.
    if (request.answerWithinMs !== undefined) call.signal.throwIfAborted();
    const messages: Message[] = [];
    const warnings: string[] = [];
    const refused: Sent['refused'] = [];
    for (const seen of chosen) {
      try {
        const { message, warning } = this.queue(seen, request, call);
        messages.push(message);
        if (warning) warnings.push(warning);
      } catch (error) {
        if (chosen.length === 1) throw error;
        refused.push(toWireError(error));
      }
    }
    await Promise.all([this.queues.ledger.store.flush(), within(request.answerWithinMs, this.dispatch(looking))]);
    const views = messages.map((message) => this.queues.view(this.queues.ledger.get(message.id) ?? message));
    return { messages: views, skipped, refused, warnings };
  }

  async stream({ selector, stream, base64, maxHoldMs }: Params<'queue.stream'>, call: Sender): Promise<null> {
    const tabs = selectTabs(this.registry, call, selector);
    const workers = tabs.map((tab) => this.queues.workerOf(tab));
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
        this.queues.workerOf(tab).streams.add({ stream, seq: this.queues.ledger.nextSeq(), bytes, done });
        this.queues.workerOf(tab).kick();
      }
      await this.waits.until({ call, maxHoldMs, pending: () => (failure ? [] : [...left]), wakeOn: progress.on });
      if (failure) throw failure;
      return null;
    } catch (error) {
      end();
      throw error;
    }
  }

  /** Runs one, or is launching one. */
  private hasAgent({ tab, snapshot }: Seen): boolean {
    const { command = '', agent } = tab.record;
    if (willRelaunch(tab, this.queues.ledger) && tab.record.conversation) return true;
    const launching =
      !agent && mentionsAgent(command, this.config.readOrLastGood().profiles) && !snapshot.pane.dead && !snapshot.shell;
    return launching || this.queues.workerOf(tab).input.targetFor({ kind: 'raw' }, snapshot) !== undefined;
  }

  private queue(seen: Seen, request: Send, call: Sender): { message: Message; warning?: string } {
    const { tab, snapshot } = seen;
    const { content } = request;
    const kind = kindOf(content, this.hasAgent(seen));
    if (tab.closed.aborted) throw noMatch(`"${tab.name}" was closed`);
    // A resend finds its message even if that message is what ended the program.
    const { ledger } = this.queues;
    if (snapshot.pane.dead && !call.resent && !willRelaunch(tab, ledger)) throw hasExited(tab);
    const { profile } = snapshot.agent ?? {};
    // The snapshot of a tab at rest may be older than the config.
    const fault = profile && this.config.readOrLastGood().profiles.find(({ name }) => name === profile.name)?.fault;
    if (fault && !call.resent) throw new CsError('failed', fault);
    if (request.fresh && profile && !profile.fresh) {
      const remedy = `set fresh under [agents.${profile.name}] in the config, or leave out --fresh`;
      throw new CsError('failed', `no command is known that starts a new conversation in "${tab.name}"; ${remedy}`);
    }
    if (kind === 'shell' && this.hasAgent(seen) && !call.resent) {
      throw new CsError('failed', `"${tab.name}" runs an agent, not a shell; use --submit auto, or \`cs poke\``);
    }

    const from = call.guest ?? request.from ?? callerTab(this.registry, call)?.name ?? call.caller.user;
    const body =
      content.as === 'raw'
        ? Buffer.from(content.base64, 'base64')
        : Buffer.from(bodyOf(kind === 'raw' ? 'shell' : kind, content.text, from));
    const { name, group, workspace } = tab.record;
    const left = request.asks ? askAgain(tab, body, request, ledger) : undefined;
    if (left) return { message: left, warning: `"${name}" has had this text as ${left.id}, so it is not sent again` };

    const config = this.config.readOrLastGood();
    const exchange = request.byPerson ? undefined : this.exchangeOf(tab, call);
    const guarded = exchange && isForAgent({ kind }) ? exchange : undefined;
    const notBefore = request.delayMs ? Date.now() + request.delayMs : request.notBefore;
    const asked = {
      ...{ tabId: tab.id, tab: name, group, workspace, from, guest: call.guest, requestId: call.id, kind },
      agent: content.as === 'verbatim' && kind === 'verbatim' && content.submit !== 'auto' ? content.submit : undefined,
      now: request.now,
      byPerson: request.byPerson,
      first: (request.byPerson && this.queues.workerOf(tab).input.attendance.waitsAfterInterrupt) || undefined,
      dedupeKey: request.dedupeKey,
      expiresAt: request.ttlMs === undefined ? undefined : (notBefore ?? Date.now()) + request.ttlMs,
      notBefore,
      persist: (kind === 'poke' && (request.persist ?? config.persist)) || undefined,
      fresh: (kind === 'poke' && request.fresh) || undefined,
      asked: request.asks,
      command: (kind === 'verbatim' && isCommand({ kind }, body.toString())) || undefined,
      sender: guarded?.sender,
      looping: (guarded && this.loops.holds(guarded, ledger.queued(tab.id), config)) || undefined,
    };
    const message = ledger.add(asked, body, request.coalesce);
    if (!exchange) this.loops.heardFromOutside(workspace);
    else if (guarded && message.requestId === call.id && !call.resent) this.loops.count(guarded);
    const first = request.dedupeKey && ledger.body(message);
    if (!first || textOfBody(message, first.toString()) === textOfBody(asked, body.toString())) return { message };
    const warning = `${message.id} to "${name}" has that --dedupe-key and another text, so this one was not sent; use a new key for a new text`;
    return { message, warning };
  }

  /** Undefined when a person or a script is calling. */
  private exchangeOf({ id, record }: Tab, call: Sender): Exchange | undefined {
    const sender = callingAgent(this.registry, call);
    return sender ? { sender, tabId: id, workspace: record.workspace } : undefined;
  }

  /** The hold is known before the acknowledgement, which says why a message waits. */
  private async dispatch(looking: Promise<Seen[]>): Promise<void> {
    for (const { tab, snapshot } of await looking) {
      const worker = this.queues.workerOf(tab);
      tab.setStatus({ hold: worker.holdAt(snapshot) ?? null });
      worker.kick();
    }
  }
}
