import { defineConfig } from 'vitest/config';

// Deadlines are generous because tests wait on conditions; a passing run never comes near them.
const project = (name, include, exclude, testTimeout) => ({
  define: { CS_VERSION: '"test"', CS_BUILT_AT: '0' },
  test: { name, isolate: false, include, exclude, testTimeout, hookTimeout: 120_000 },
});

export default defineConfig({
  test: {
    // Most tests wait more than they compute. A real agent computes, and those tests set their own number.
    maxWorkers: 5,
    projects: [
      project('main', ['test/**/*.test.{ts,tsx}'], ['test/{real,stress,long,versions}/**'], 180_000),
      project('long', ['test/long/**/*.test.ts'], [], 600_000),
      project('agents', ['test/real/**/*.test.ts'], [], 400_000),
      project('stress', ['test/stress/**/*.test.ts'], [], 1_200_000),
      project('versions', ['test/versions/**/*.test.ts'], [], 600_000),
    ],
  },
});
