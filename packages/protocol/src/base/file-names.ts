/** A tab chose the type, so only one that a computer will not run as a page or a program gets its own extension. */
const extensions = new Map([
  ["image/png", "png"],
  ["image/jpeg", "jpg"],
  ["image/gif", "gif"],
  ["image/webp", "webp"],
  ["video/mp4", "mp4"],
  ["video/webm", "webm"],
  ["text/csv", "csv"],
  ["application/json", "json"],
  ["application/pdf", "pdf"],
  ["application/zip", "zip"],
  ["application/gzip", "gz"],
  ["application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", "xlsx"],
  ["application/vnd.openxmlformats-officedocument.wordprocessingml.document", "docx"],
]);

const safePart = (text: string) => text.replace(/\W+/g, "-").slice(0, 40).replace(/^-|-$/g, "");

type Answered = { name: string; room: string; id: string; blob?: true; value?: unknown };

/** The name to save a command's result under, such as `screenshot-shop-3f2a91c0.png`. */
export function resultFileName({ name, room, id, blob, value }: Answered) {
  const type = blob ? (value as { type: string }).type.replace(/;.*/s, "").trim().toLowerCase() : "application/json";
  const extension = extensions.get(type) ?? (type.startsWith("text/") ? "txt" : "bin");
  const brief = id.replace(/([0-9a-f]{8})[0-9a-f-]{24,}/g, "$1");
  return `${[safePart(name) || "result", safePart(room), safePart(brief)].filter(Boolean).join("-")}.${extension}`;
}
