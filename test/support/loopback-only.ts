// Fails any test whose own process would send a request beyond this machine.
const realFetch = globalThis.fetch;

globalThis.fetch = (input, init) => {
  const { hostname } = new URL(input instanceof Request ? input.url : input);
  if (!/^(127(\.\d+){3}|localhost)$/.test(hostname)) throw new Error(`A test tried to reach ${hostname}.`);
  return realFetch(input, init);
};

process.env.WRANGLER_SEND_METRICS = "false";
