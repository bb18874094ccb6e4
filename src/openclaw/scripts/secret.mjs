// Resolves a secret reference in the owner's own environment, where its file or command is at hand.
import { sdkModule, serve } from "./sdk.mjs";

await serve({
  async resolve({ config, reference }) {
    const { resolveConfiguredSecretInputString: resolve } = await sdkModule("secret-input-runtime");
    const { value } = await resolve({ config, env: process.env, value: reference, path: "memory.search" });
    return { value };
  },
});
