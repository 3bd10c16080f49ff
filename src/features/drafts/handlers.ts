import { appendFileSync, readFileSync } from 'node:fs';
import type { TabRegistry } from '../../core/tabs/registry.js';
import { selectTab, selectTabs } from '../../core/tabs/select.js';
import { checkAttachmentSize, imageType } from '../../protocol/attachments.js';
import type { Handlers } from '../../protocol/handlers.js';
import type { draftMethods } from '../../protocol/methods/drafts.js';
import type { Drafts } from './drafts.js';

function appendLine(draft: string, line: string, unlessThere: boolean): void {
  const text = readFileSync(draft, 'utf8');
  if (unlessThere && text.includes(line)) return;
  appendFileSync(draft, `${text === '' || text.endsWith('\n') ? '' : '\n'}${line}\n`);
}

export function draftHandlers(registry: TabRegistry, drafts: Drafts): Handlers<typeof draftMethods> {
  return {
    'drafts.open': ({ name }, call) => ({ path: drafts.open(selectTab(registry, call, name)) }),

    'drafts.attach'({ selector, fileName, base64, append }, call) {
      const bytes = Buffer.from(base64, 'base64');
      checkAttachmentSize(fileName ?? 'the attachment', bytes.length);
      const tabs = selectTabs(registry, call, selector);
      // Absolute, so that it opens wherever the agent is or goes.
      const path = drafts.attach(tabs, fileName, bytes);
      const reference = imageType(bytes) ? `![](${path})` : `Attached: ${path}`;
      if (append) appendLine(drafts.open(tabs[0]), reference, call.resent);
      return { path, reference };
    },
  };
}
