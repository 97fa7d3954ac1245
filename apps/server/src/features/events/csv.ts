// Events as the rows of a CSV file, for a program or for a spreadsheet.
import type { EventView, ExportFormat } from "@tabwatch/protocol";
import { stringify } from "csv-stringify/sync";

/** New columns go last, since a program may count them. */
const columns = ["seq", "at", "room", "tab", "kind", "state", "because", "data", "user", "build", "url"];

/** As JSON escapes them, so that a terminal or a spreadsheet shows them in place of obeying them. */
const visible = (text: string) =>
  text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** A spreadsheet would make 1.1 of the build `1.10`, and round a long number that names a user. */
const asText = (text: string) => (/^[\s\d.,:/eT%$()+-]*\d[\s.%)]*$/i.test(text) ? `'${text}` : text);

function rowOf({ data, room, user, build, url, ...event }: EventView, cell = (text: string) => text) {
  const texts = { room, user, build, url, because: String(data.because ?? ""), data: JSON.stringify(data) };
  return {
    ...event,
    ...Object.fromEntries(Object.entries(texts).map(([name, text]) => [name, cell(visible(text ?? ""))])),
  };
}

function spreadsheetRows(timeZone: string) {
  const clock = new Intl.DateTimeFormat("sv", { timeZone, dateStyle: "short", timeStyle: "medium" });
  return (event: EventView) => {
    const local = clock.format(new Date(event.at));
    return {
      ...rowOf(event, asText),
      // As a number, Excel shows it as 1.8E+14.
      seq: { formula: `="${event.seq}"` },
      // LibreOffice takes only the form with a T for a time, and Excel only the one with a space.
      at: `${local.replace(" ", "T")}${event.at.slice(-5, -1)}`,
      at_for_excel: local,
      time_zone: timeZone,
      utc: event.at,
    };
  };
}

/** Gives a function that writes one page. The first has the header. */
export function csvWriter({ format, timeZone = "UTC" }: ExportFormat) {
  const spreadsheet = format === "spreadsheet";
  const toRow = spreadsheet ? spreadsheetRows(timeZone) : rowOf;
  return (events: EventView[], first: boolean) =>
    stringify(
      events.map((event) => toRow(event)),
      {
        columns: spreadsheet ? [...columns, "at_for_excel", "time_zone", "utc"] : columns,
        header: first,
        bom: first,
        escape_formulas: true,
        cast: { object: ({ formula }) => ({ value: `${formula}`, escape_formulas: false }) },
        // Many spreadsheets also split at a semicolon, and what follows one could be a formula.
        quoted_match: ";",
        record_delimiter: "windows",
      },
    );
}
