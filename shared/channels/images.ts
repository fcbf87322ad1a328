import { TOO_LARGE } from "../errors/error.ts";
import { ok, type Result, refuse } from "../errors/result.ts";

export const MAX_IMAGES = 10;
/** For all of a message's images. In base64 they must fit the 10 MB that Hermes takes. */
export const MAX_IMAGE_BYTES = 7_000_000;

export const BAD_ATTACHMENT = refuse(
  "validation_failed",
  "malformed_attachment",
  "The message was not passed on: an attachment is not a readable PNG, JPEG, GIF or WebP image.",
);
export const IMAGES_TOO_LARGE = refuse(
  "validation_failed",
  TOO_LARGE,
  `The message was not passed on: it may have ${MAX_IMAGES} images, of ${MAX_IMAGE_BYTES / 1e6} MB in all.`,
);

/** How each kind of file begins, in hex. */
const SIGNATURES = {
  "image/png": /^89504e470d0a1a0a/,
  "image/jpeg": /^ffd8ff/,
  "image/gif": /^474946383[79]61/,
  "image/webp": /^52494646.{8}57454250/,
};

/** As `data:` URLs. The type comes from the bytes, whatever the sender called it. */
export function imageUrls(files: Buffer[]): Result<string[]> {
  const size = files.reduce((sum, file) => sum + file.length, 0);
  if (files.length > MAX_IMAGES || size > MAX_IMAGE_BYTES) return IMAGES_TOO_LARGE;
  const urls: string[] = [];
  for (const file of files) {
    const start = file.toString("hex", 0, 12);
    const [type] = Object.entries(SIGNATURES).find(([, signature]) => signature.test(start)) ?? [];
    if (!type) return BAD_ATTACHMENT;
    urls.push(`data:${type};base64,${file.toString("base64")}`);
  }
  return ok(urls);
}
