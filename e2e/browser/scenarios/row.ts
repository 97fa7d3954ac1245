import type { BrowserName } from "../../support/browser/index.ts";
import type { Outcome, Setup } from "./expectation.ts";
import type { Scenario, Steps } from "./run.ts";

/** A browser's own entry changes the row for that browser, and `false` leaves it out. */
export type Row = Setup & Steps & Outcome & { [name in BrowserName]?: Partial<Setup & Steps & Outcome> | false };

export const scenariosFor = (rows: Row[], browser: BrowserName): Scenario[] =>
  rows.flatMap((row) => (row[browser] === false ? [] : { ...row, ...row[browser], browser }));
