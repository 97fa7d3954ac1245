// What a tab said may hold anything, and a terminal must show it as text.

/** Controls, line separators and the characters that reorder text. */
const unsafe = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;

/** One line with no controls. A colour or cursor sequence goes whole. */
export const plain = (text: string) =>
  text
    // biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it removes
    .replace(/\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(\x07|\x1b\\)/g, "")
    .replace(/[\t\n\r\u2028\u2029]+/g, " ")
    .replace(unsafe, "");

/** JSON that parses to the same value, with every control escaped. */
export const safeJson = (value: unknown, indent?: number) =>
  JSON.stringify(value ?? null, null, indent).replace(unsafe, (character) =>
    character === "\n" ? character : `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );

const graphemes = new Intl.Segmenter();

/** Cut to this many columns of a terminal. */
export function fit(text: string, width: number) {
  if (Bun.stringWidth(text) <= width) return text;
  let kept = "";
  for (const { segment } of graphemes.segment(text)) {
    if (Bun.stringWidth(kept + segment) >= width) break;
    kept += segment;
  }
  return `${kept}…`;
}

export const pad = (text: string, width: number) => text + " ".repeat(Math.max(0, width - Bun.stringWidth(text)));
