/** A rounded id would name another record. */
function refuseRounded(_key: string, value: unknown, { source = "" }: { source?: string } = {}) {
  if (typeof value !== "number") return value;
  if (Number.isFinite(value) && (!/^-?\d+$/.test(source) || Number.isSafeInteger(value))) return value;
  throw new RangeError(
    `The number ${source.slice(0, 100)} is too large to reach a page unchanged. Write it as a string.`,
  );
}

/** JSON that holds a command's arguments. Throws a SyntaxError, or a RangeError for a number that JSON would change. */
export const parseArgs = (text: string): unknown => JSON.parse(text, refuseRounded);
