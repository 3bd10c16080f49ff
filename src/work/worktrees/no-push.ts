// Keeps a run's agents from pushing by mistake. An agent could unset the variable.
import type { Git } from '../../base/git/git.js';
import { templatePath } from '../../base/system/installation.js';

const NOWHERE = 'url.pushing-is-off-in-a-cs-run::';

const quoted = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;

/** Blocks pushes from this repository only, so that those which a project's tests make can still push. */
export async function noPushVariable(git: Git): Promise<{ GIT_CONFIG_PARAMETERS: string }> {
  const common = await git.run('rev-parse', '--path-format=absolute', '--git-common-dir');
  const remotes = (await git.ask('config', '-z', '--get-regexp', '^remote\\..*\\.(push)?url$')) ?? '';
  const settings = [
    [`includeIf.gitdir:${common.replace(/[*?[\\]/g, '\\$&')}/.path`, templatePath('no-push.gitconfig')],
    // git applies no `pushInsteadOf` to a `pushurl`.
    ...[...remotes.matchAll(/\.(push)?url\n([^\0]+)\0/g)].map(([, isForPushes, url = '']) => [
      `${NOWHERE}.${isForPushes ? 'insteadOf' : 'pushInsteadOf'}`,
      url,
    ]),
  ];
  return { GIT_CONFIG_PARAMETERS: settings.map((pair) => pair.map(quoted).join('=')).join(' ') };
}
