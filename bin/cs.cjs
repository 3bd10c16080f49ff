#!/usr/bin/env node
// CommonJS on purpose: starting Node's module loader would cost every `cs poke` several milliseconds.
require('../dist/cli.cjs');
