/** The default export of a private Worker, which answers on its named entrypoints alone. */
export default {
  fetch: (): Response => new Response(null, { status: 404 }),
};
