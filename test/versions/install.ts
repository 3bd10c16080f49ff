// Installs a project's package before its workers start, which would otherwise all do so at once.
import { installed } from './conda.js';

export async function setup(project) {
  await installed(project.getProvidedContext().spec);
}
