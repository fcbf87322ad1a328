declare module "*.sql" {
  const text: string;
  export default text;
}

declare module "*.css" {
  const text: string;
  export default text;
}

/** This Worker's slice of the manifest, as JSON. It is built in because a variable holds only 5 KB. */
declare const PANTHEON_SETTINGS: string;

interface JSON {
  rawJSON(text: string): object;
  parse(
    text: string,
    reviver: (key: string, value: unknown, context: { source?: string }) => unknown,
  ): unknown;
}
