import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';

// Deadlines are generous because tests wait on conditions; a passing run never comes near them.
const project = (name, include, exclude, testTimeout, more) => ({
  define: { CS_VERSION: '"test"', CS_BUILT_AT: '0' },
  test: { name, isolate: false, include, exclude, testTimeout, hookTimeout: 120_000, ...more },
});

/** These depend most on what tmux does, and are run again on other versions of it. */
const ON_EVERY_TMUX = [
  'test/long/tmux-conf.test.ts',
  'test/tabs/lifecycle.test.ts',
  'test/queue/raw.test.ts',
  'test/people/{init-tmux,prompt,survey}.test.ts',
  'test/teams/teams.test.ts',
];

/** `npm test` is the tabs, the queue, the shells and MCP. What is built on those, and whatever waits long, runs apart. */
const LONG = [
  'test/{long,nodes,people,dash,completion}/**/*.test.ts',
  'test/teams/{teams,form,script,worktrees}.test.ts',
  'test/{docs/docs,restore/restore,store/upgrade,store/upgrade-tasks}.test.ts',
];

/** The part of the real agents' tests that CI has time for. */
const SHORT =
  'test/real/{contract,accounts,work,installed,night,hard-night,runs,tasks,team,dash,nodes,codex-server}.test.ts';

/** Small files that run long. Vitest would start them last, and the other workers would wait. */
const SLOW = /\/(hard-night|contract|crash|model|install)\.test\.ts$/;

class SlowFirst extends BaseSequencer {
  async sort(files) {
    const rank = ({ moduleId }) => (SLOW.test(moduleId) ? 0 : 1);
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

const withPackage = (spec) =>
  project(`versions ${spec}`, ON_EVERY_TMUX, [], 180_000, {
    provide: { spec },
    globalSetup: 'test/versions/install.ts',
    setupFiles: 'test/versions/first-on-path.ts',
  });

export default defineConfig({
  test: {
    // Most tests wait more than they compute. A real agent computes, and those tests set their own number.
    maxWorkers: 5,
    sequence: { sequencer: SlowFirst },
    projects: [
      project('main', ['test/**/*.test.{ts,tsx}'], ['test/{real,more,stress,versions}/**', ...LONG], 400_000),
      project('long', LONG, [], 600_000),
      project('agents', ['test/real/**/*.test.ts'], [], 400_000),
      project('short', [SHORT], [], 600_000),
      project('more', ['test/more/**/*.test.ts'], [], 400_000),
      project('stress', ['test/stress/**/*.test.ts'], [], 1_200_000),
      project('versions', ['test/versions/**/*.test.ts'], [], 600_000),
      ...['tmux=3.2a', 'tmux=3.4', 'tmux'].map(withPackage),
    ],
  },
});
