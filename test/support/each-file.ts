import { afterAll } from "vitest";
import { removeTempFolders } from "./temp-folders.ts";

const realFetch = globalThis.fetch;

// Fails any test whose own process would send a request beyond this machine.
globalThis.fetch = (input, init) => {
  const { hostname } = new URL(input instanceof Request ? input.url : input);
  if (!/^(127(\.\d+){3}|localhost)$/.test(hostname)) throw new Error(`A test tried to reach ${hostname}.`);
  return realFetch(input, init);
};

process.env.WRANGLER_SEND_METRICS = "false";

afterAll(() => {
  globalThis.fetch = realFetch;
  removeTempFolders();
});
