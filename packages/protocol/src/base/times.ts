// Times as people type them.

/** A space before the offset is a `+` that a query has decoded. */
const typedTime =
  /^(\d{4}-\d\d-\d\d)(?:(?:T| +)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?(?: *(Z|UTC)|(?: *([+-])| +)(\d\d)(?::?(\d\d))?)?)?$/i;

export const timeExamples = "2027-01-31, 2027-01-31T14:30 or 2027-01-31T14:30:00+01:00";

/** The ISO form, or null if it is no time. A date alone is that day's start. `zone` is for text that names none. */
export function parseTime(text: string, zone: "utc" | "local" = "utc") {
  const [, day, hour = "0", minute = "00", second = "00", fraction = "", utc, sign = "+", hours, minutes = "00"] =
    typedTime.exec(text.trim()) ?? [];
  // Date would take February 30 for a day in March.
  if (!day || !new Date(day).toJSON()?.startsWith(day)) return null;
  const offset = hours ? `${sign}${hours}:${minutes}` : utc || zone === "utc" ? "Z" : "";
  // Stored times are whole milliseconds, so rounding a bound up leaves each on its side of it.
  const ms = Number(fraction.slice(0, 3).padEnd(3, "0")) + Number(/[1-9]/.test(fraction.slice(3)));
  const time = new Date(Date.parse(`${day}T${hour.padStart(2, "0")}:${minute}:${second}${offset}`) + ms);
  return time.getUTCFullYear() >= 1 && time.getUTCFullYear() <= 9999 ? time.toISOString() : null;
}
