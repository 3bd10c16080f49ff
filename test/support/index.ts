import { expect, onTestFinished } from 'vitest';
import { World } from './world.mjs';

export { CS, ROOT, readJsonLines, until, World } from './world.mjs';

/** A world that is destroyed when the current test ends. */
export function newWorld(options = {}) {
  const world = new World(options);
  onTestFinished(() => world.destroy());
  return world;
}

/** A refusal is one line on stderr that matches `cause`, the right exit code, and nothing on stdout. */
export function expectRefusal({ exitCode, stdout, stderr }, code, cause) {
  expect({ exitCode, stdout, stderr }).toEqual({ exitCode: code, stdout: '', stderr: expect.stringMatching(cause) });
  expect(stderr).toMatch(/^cs: [^\n]+$/);
}
