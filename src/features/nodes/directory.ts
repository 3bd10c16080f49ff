import { CsError } from '../../protocol/errors.js';
import { distinct, type Found, search } from './gather.js';
import type { Link } from './link.js';
import type { Links } from './links.js';

const MOST_REMEMBERED = 10_000;

type Kind = 'tab' | 'survey' | 'request';

/** Which node a tab, a survey or a request is on. None of them ever moves. */
export class Directory {
  private readonly places = new Map<string, string>();

  constructor(private readonly links: Links) {}

  remember(kind: Kind, id: string, { name }: Link): void {
    this.places.set(`${kind} ${id}`, name);
    const [oldest = ''] = this.places.keys();
    if (this.places.size > MOST_REMEMBERED) this.places.delete(oldest);
  }

  recall(kind: Kind, id: string): Link | undefined {
    const node = this.places.get(`${kind} ${id}`);
    return node === undefined ? undefined : this.links.all().find(({ name }) => name === node);
  }

  /** This machine's items and then the nodes', whose places are remembered. */
  merge<Item extends { id: string }>(kind: Kind, here: Item[], found: Found<Item>[]): Item[] {
    const there = distinct(found, ({ item }) => item.id);
    for (const { link, item } of there) this.remember(kind, item.id, link);
    return distinct([...here, ...there.map(({ item }) => item)], ({ id }) => id);
  }

  async findSurvey(id: string): Promise<Link | undefined> {
    if (!this.recall('survey', id)) {
      const found = await search(this.links.all(), async (wire, options) =>
        (await wire.call('surveys.list', {}, options)).surveys.filter((survey) => survey.id === id),
      );
      this.merge('survey', [], found);
    }
    return this.recall('survey', id);
  }

  /** A name is asked for each time, since another tab may have it by now. */
  async findTab(name: string): Promise<Link | undefined> {
    const known = this.recall('tab', name);
    if (known) return known;
    const found = await search(this.links.all(), (wire, options) => wire.call('nodes.find', { name }, options));
    const tabs = distinct(found, ({ item }) => item);
    for (const { link, item } of tabs) this.remember('tab', item, link);
    if (tabs.length < 2) return tabs[0]?.link;
    const each = tabs.map(({ link, item }) => `${item} on ${link.name}`).join(' or ');
    throw new CsError('failed', `"${name}" could mean ${each}; use the id`);
  }
}
