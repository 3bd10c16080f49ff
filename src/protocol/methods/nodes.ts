import * as z from 'zod';
import { method, name, namesNoTab, selector, withoutNul } from './define.js';

/** A node's or a guest's name, which goes unquoted into the config, file names and authorized_keys. */
export const plainName = z
  .string()
  .regex(/^\w[\w-]{0,31}$/, 'must be 1 to 32 letters, digits, _ or -, and not start with -');

export interface NodeView {
  /** The same as `name`. This machine is `local`. */
  id: string;
  name: string;
  /** `connecting` lasts only until the first try has an outcome. */
  status: 'online' | 'offline' | 'connecting';
  ssh: string | null;
  ssh_args: string[];
  /** Of the cs there, once it has answered. */
  version: string | null;
  /** The name under which that machine admits us, when it is someone else's. */
  guest: string | null;
  /** Why it is offline, and the remedy. */
  problem: string | null;
}

export const access = z.enum(['view', 'edit']);
export type Access = z.infer<typeof access>;

export interface GuestView {
  name: string;
  /** SHA256 fingerprints, as `ssh-keygen -l` prints them. */
  keys: string[];
  grants: { tab: string; session_id: string; workspace: string; access: Access }[];
}

export interface GuestAction {
  at: string;
  guest: string;
  method: string;
  tabs: string[];
}

export const nodeMethods = {
  /** This machine, then each node. `probe` tries every offline node again, and waits for the outcome. */
  'nodes.list': method(z.object({ probe: z.boolean().optional() })).returns<NodeView[]>(),
  /** Emits the same, now and at each change. Never returns. */
  'nodes.watch': method(z.object({})).returns<null, NodeView[]>(),
  'nodes.add': method(
    z.object({
      name: plainName,
      ssh: withoutNul.min(1).optional(),
      sshArgs: z.array(withoutNul).optional(),
      command: withoutNul.min(1).optional(),
      install: z.boolean().optional(),
    }),
    namesNoTab,
  ).returns<NodeView>(),
  'nodes.remove': method(z.object({ name: z.string() }), namesNoTab).returns<{ name: string }>(),
  /** The first request on a link, which shows that a daemon answers. */
  'nodes.hello': method(z.object({})).returns<{ version: string; guest: string | null }>(),
  /** The ids of this machine's tabs that have that name or id. It looks at no pane, so it is quick. */
  'nodes.find': method(z.object({ name }), namesNoTab).returns<string[]>(),

  'share.guest': method(z.object({ name: plainName, key: z.string() }), namesNoTab).returns<{
    guest: GuestView;
    line: string;
  }>(),
  'share.grant': method(z.object({ name: plainName, selector, access }), namesNoTab).returns<GuestView>(),
  /** An empty selector takes back everything. */
  'share.revoke': method(z.object({ name: plainName, selector }), namesNoTab).returns<GuestView>(),
  'share.remove': method(z.object({ name: plainName }), namesNoTab).returns<{ name: string }>(),
  'share.list': method(z.object({})).returns<GuestView[]>(),
  'share.log': method(z.object({})).returns<GuestAction[]>(),
};
