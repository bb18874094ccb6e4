// A module hook that exports the injector factory which the plugin's bundle keeps to itself.

export const EXPOSE_QUERY = "?expose-injector";
const EXPORT = `
export const exposedCreateInjector = typeof createInjector === "function" ? createInjector : undefined;`;

/** @type {import("node:module").LoadHook} */
export async function load(url, context, nextLoad) {
  const loaded = await nextLoad(url, context);
  if (!url.endsWith(EXPOSE_QUERY)) return loaded;
  const { source } = loaded;
  const text = typeof source === "string" ? source : new TextDecoder().decode(source);
  return { ...loaded, source: text + EXPORT };
}
