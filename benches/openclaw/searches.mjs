// The least that `rate` can cost: one process that runs only the configured searches.
//
//     node searches.mjs PACKAGE_JSON QUESTIONS_JSON
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const [manifest, questions] = process.argv.slice(2);
/** @type {(name: string) => Promise<any>} */
const sdk = (name) => import(pathToFileURL(createRequire(manifest).resolve(`openclaw/plugin-sdk/${name}`)).href);

const { config } = await (await sdk("health")).readConfigFileSnapshot({ observe: false });
(await sdk("runtime-config-snapshot")).setRuntimeConfigSnapshot(config);
const { getActiveMemorySearchManager } = await sdk("memory-host-search");
const { manager } = await getActiveMemorySearchManager({ cfg: config, agentId: "main", purpose: "status" });
let results = 0;
for (const { query } of JSON.parse(readFileSync(questions, "utf8"))) results += (await manager.search(query)).length;
await manager.close();
process.exit(results > 0 ? 0 : 1);
