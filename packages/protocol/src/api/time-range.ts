import { z } from "zod";
import { parseTime, timeExamples } from "../base/times.ts";
import { BadInput } from "../wire/text.ts";

const bound = z
  .string()
  .refine((text) => parseTime(text) !== null, `must be a time such as ${timeExamples}`)
  .overwrite((text) => parseTime(text) ?? text);

export const timeRange = z.object({
  since: bound.optional().describe("From this ISO time on. A date alone is its start, and no offset means UTC."),
  until: bound.optional().describe("Up to this ISO time, which is left out."),
});
export type TimeRange = z.output<typeof timeRange>;

/** Nothing lies in such a range, and an empty list would pass for an all-clear. */
export function refuseEmptyRange({ since, until }: TimeRange) {
  if (!since || !until || since < until) return;
  throw new BadInput(`until: must be later than since, but the range runs from ${since} to ${until}`);
}
