// Run on a node by `cs node add --install`, as `node - FOLDER`, followed by a call of unpack with every file.
const { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } = require('node:fs');
const { dirname, join } = require('node:path');

// The new copy is complete before it takes the old one's place.
globalThis.unpack = (files) => {
  const folder = process.argv[2];
  let staging;
  try {
    mkdirSync(dirname(folder), { recursive: true });
    staging = mkdtempSync(`${folder}.`);
    for (const { path, mode, base64 } of files) {
      const file = join(staging, 'new', path);
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, Buffer.from(base64, 'base64'), { mode });
    }
    if (existsSync(folder)) renameSync(folder, join(staging, 'old'));
    renameSync(join(staging, 'new'), folder);
  } catch (error) {
    console.error(`cs: cannot install in ${folder} (${error.code}); make room or permission for it there`);
    process.exitCode = 1;
  } finally {
    if (staging) rmSync(staging, { recursive: true, force: true });
  }
};
