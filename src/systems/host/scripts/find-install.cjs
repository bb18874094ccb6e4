// Preloaded into `openclaw --version` to learn which Node and which script that command starts, whatever wraps it.

const { realpathSync, writeSync } = process.getBuiltinModule("node:fs");

writeSync(1, `\n${JSON.stringify({ node: process.execPath, script: realpathSync(process.argv[1]) })}\n`);
process.exit(0);
