// Bundles the CLI, and each of BUNDLES as dist/<name>.mjs, which the CLI loads only when a command needs it.
import { copyFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { noticesFor } from './notices.mjs';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const { version } = JSON.parse(readFileSync('package.json', 'utf8'));

// A running `cs mcp` or supervisor of an earlier release starts these by name, and a tab's command may hold one.
const BUNDLES = {
  daemon: 'src/daemon/main.ts',
  mcp: 'src/apps/mcp/main.ts',
  completion: 'src/apps/cli/completion/main.ts',
  demo: 'src/apps/cli/demo/main.ts',
  doctor: 'src/apps/cli/doctor/main.ts',
  dash: 'src/apps/screens/dash/main.ts',
  'prompt-screen': 'src/apps/screens/prompt/main.ts',
  'survey-screen': 'src/apps/screens/survey/main.ts',
  'team-form': 'src/apps/screens/team-form/main.ts',
  standin: 'src/apps/standin/main.ts',
  nodes: 'src/features/nodes/main.ts',
  teams: 'src/features/teams/main.ts',
};

const common = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  minifyWhitespace: true,
  minifySyntax: true,
  logLevel: 'warning',
  metafile: true,
  define: {
    CS_VERSION: JSON.stringify(version),
    CS_BUILT_AT: String(Date.now()),
    'process.env.NODE_ENV': '"production"',
    // Ink's layout engine would load a whole HTTP client to read its own data: URL.
    fetch: 'undefined',
  },
};

const separateBundles = {
  name: 'separate-bundles',
  setup(bundler) {
    bundler.onResolve({ filter: /^\..*\/main\.js$/ }, ({ path, resolveDir }) => {
      const source = resolve(resolveDir, path).replace(/js$/, 'ts');
      const name = Object.keys(BUNDLES).find((bundle) => resolve(BUNDLES[bundle]) === source);
      return name && { path: `./${name}.mjs`, external: true };
    });
  },
};

const separateSchemas = {
  name: 'separate-schemas',
  setup(bundler) {
    bundler.onResolve({ filter: /\/forms\/main\.js$/ }, () => ({ path: './schemas.cjs', external: true }));
  },
};

// Ink imports its development tools, which are not installed, and draws nothing when it finds CI=true.
const INK_STUBS = {
  'react-devtools-core': 'export default {}',
  ws: 'export default {}',
  'is-in-ci': 'export default false',
};
const inkStubs = {
  name: 'ink-stubs',
  setup(bundler) {
    bundler.onResolve({ filter: /^(react-devtools-core|ws|is-in-ci)$/ }, ({ path }) => ({ path, namespace: 'stub' }));
    bundler.onLoad({ filter: /./, namespace: 'stub' }, ({ path }) => ({ contents: INK_STUBS[path] }));
  },
};

// Commander loads child_process for a feature that cs does not use.
const leanCommander = {
  name: 'lean-commander',
  setup(bundler) {
    bundler.onResolve({ filter: /^node:child_process$/ }, ({ path, importer }) =>
      importer.includes('/commander/') ? { path, namespace: 'unused' } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: 'unused' }, () => ({ contents: '' }));
  },
};

const commonJsGlobals = [
  "import { createRequire as csRequire } from 'node:module';",
  'const require = csRequire(import.meta.url), __dirname = import.meta.dirname;',
].join('');

rmSync('dist', { recursive: true, force: true });
const results = await Promise.all([
  build({
    ...common,
    entryPoints: { cli: 'src/apps/cli/main.ts' },
    format: 'cjs',
    outdir: 'dist',
    outExtension: { '.js': '.cjs' },
    plugins: [separateBundles, leanCommander],
  }),
  // The daemon runs as a cached script too, so what it loads only for a schema is CommonJS.
  build({
    ...common,
    entryPoints: {
      'daemon-start': 'src/daemon/start.ts',
      schemas: 'src/work/tasks/forms/main.ts',
      'find-secrets': 'src/work/tasks/flags/find-secrets.ts',
    },
    format: 'cjs',
    outdir: 'dist',
    outExtension: { '.js': '.cjs' },
    supported: { 'dynamic-import': false },
    plugins: [separateSchemas],
  }),
  build({
    ...common,
    entryPoints: BUNDLES,
    format: 'esm',
    outdir: 'dist',
    outExtension: { '.js': '.mjs' },
    banner: { js: commonJsGlobals },
    plugins: [separateBundles, inkStubs],
  }),
]);

writeFileSync('dist/THIRD-PARTY-NOTICES.txt', noticesFor(results.map(({ metafile }) => metafile)));

// SQLite looks for this beside the bundle that holds it.
copyFileSync('node_modules/node-sqlite3-wasm/dist/node-sqlite3-wasm.wasm', 'dist/node-sqlite3-wasm.wasm');

// bin/cs.cjs runs this as a cached script, in which `import()` does not work.
writeFileSync('dist/cli.cjs', readFileSync('dist/cli.cjs', 'utf8').replace(/\bimport\("/g, 'importBundle("'));
