// Packs one npm package into the current folder, and publishes nothing.
//   node packaging/pack.mjs          the plugin, which is also the command for npx
//   node packaging/pack.mjs BINARY   the package that holds this platform's binary

import { execSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";

const PROJECT = join(import.meta.dirname, "..");
const PLUGIN = join(PROJECT, "src/plugin/package");
// The matrix of .github/workflows/release.yml builds these.
const PLATFORMS = ["linux-x64", "linux-arm64", "darwin-x64", "darwin-arm64", "win32-x64"];

const plugin = JSON.parse(readFileSync(join(PLUGIN, "package.json"), "utf8"));
const { name, version, license } = plugin;

/** @param {string} folder */
function stagePlugin(folder) {
  cpSync(PLUGIN, folder, { recursive: true });
  cpSync(join(PROJECT, "README.md"), join(folder, "README.md"));
  const packages = PLATFORMS.map((platform) => `${name}-${platform}`);
  return {
    ...plugin,
    optionalDependencies: Object.fromEntries(packages.map((own) => [own, version])),
    openclaw: { ...plugin.openclaw, install: { requiredPlatformPackages: packages } },
  };
}

/**
 * @param {string} folder
 * @param {string} binary
 */
function stageBinary(folder, binary) {
  cpSync(binary, join(folder, basename(binary)), { dereference: true });
  const { platform, arch } = process;
  return {
    name: `${name}-${platform}-${arch}`,
    version,
    description: `The binary of ${name} for ${platform} on ${arch}`,
    license,
    os: [platform],
    cpu: [arch],
    libc: platform === "linux" ? ["glibc"] : undefined,
  };
}

const folder = mkdtempSync("pack-");
try {
  const manifest = process.argv[2] ? stageBinary(folder, process.argv[2]) : stagePlugin(folder);
  // npm takes a package from a workflow only if it names that workflow's repository.
  const repository = process.env.GITHUB_REPOSITORY && `github:${process.env.GITHUB_REPOSITORY}`;
  writeFileSync(join(folder, "package.json"), `${JSON.stringify({ ...manifest, repository }, null, 2)}\n`);
  cpSync(join(PROJECT, "LICENSE"), join(folder, "LICENSE"));
  const tarball = execSync("npm pack --silent", { cwd: folder, encoding: "utf8" }).trim();
  renameSync(join(folder, tarball), tarball);
  console.log(tarball);
} finally {
  rmSync(folder, { recursive: true });
}
