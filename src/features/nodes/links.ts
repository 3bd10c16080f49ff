import { existsSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { Topic } from '../../base/system/async.js';
import type { ConfigFile } from '../../core/config/config.js';
import { CsError } from '../../protocol/errors.js';
import { LOCAL } from '../../protocol/views.js';
import { Link } from './link.js';
import type { Target } from './ssh.js';

/** One link for each node in the config, as the config is now. */
export class Links {
  /** A node came or went, online or in the config. */
  readonly changed = new Topic();
  private readonly links = new Map<string, Link>();
  private offeredAgent: string | undefined;

  constructor(private readonly config: ConfigFile) {
    process.once('exit', () => {
      for (const link of this.links.values()) link.close();
    });
  }

  /** The ssh agent of the latest caller that had one. */
  readonly agent = (): string | undefined =>
    this.offeredAgent && existsSync(this.offeredAgent) ? this.offeredAgent : undefined;

  offerAgent(socket: string | undefined): void {
    this.offeredAgent = socket ?? this.offeredAgent;
  }

  all(): Link[] {
    const { nodes } = this.config.readOrLastGood();
    const targets = Object.entries(nodes).flatMap(([name, settings]) => (name === LOCAL ? [] : { ...settings, name }));
    for (const link of this.links.values()) {
      if (targets.some((target) => isDeepStrictEqual(target, link.target))) continue;
      link.close();
      this.links.delete(link.name);
    }
    return targets.map((target) => this.links.get(target.name) ?? this.keep(this.trial(target)));
  }

  named(name: string): Link {
    const links = this.all();
    const link = links.find((candidate) => candidate.name === name);
    if (link) return link;
    this.config.read();
    const known = links.map((candidate) => candidate.name).join(', ');
    throw new CsError(
      'failed',
      `no node "${name}"; ${known ? `use one of ${known}, or ` : ''}add it with \`cs node add NAME --ssh DEST\``,
    );
  }

  /** A link to a node that is not in the config yet. */
  trial(target: Target): Link {
    return new Link(target, this.agent);
  }

  keep(link: Link): Link {
    const replaced = this.links.get(link.name);
    this.links.set(link.name, link);
    link.changed.on(() => this.changed.emit());
    replaced?.close();
    this.changed.emit();
    return link;
  }
}
