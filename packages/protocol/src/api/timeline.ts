// A room's history, laid out in time. Spans keep their true start and end, also where those lie outside the window.
import { z } from "zod";
import { tabStates } from "../base/states.ts";
import { uuid } from "../wire/text.ts";
import { next, tabView, time } from "./resources.ts";
import { timeRange } from "./time-range.ts";

/** A lane has at most this many of the window's verdicts, and as many of its leads and of its marks: the latest. */
export const maxLaneEvents = 200;

export const timelineQuery = z.object({
  ...timeRange.shape,
  /** The window's length, if there is no `since`. */
  minutes: z.coerce.number().positive().max(10_000_000).default(15),
  tab: uuid.optional(),
  /** How many lanes. */
  limit: z.coerce.number().int().min(1).max(100).default(12),
  after: z
    .string()
    .trim()
    .regex(/^\d{1,9}$/, "must be the `next` of an earlier answer")
    .optional(),
});

/** `to` is null while it lasts. */
const period = z.object({ from: time, to: time.nullable() });
/** `startRemoved` says that it began before `from`, and that retention has removed its start. */
const keptPeriod = period.extend({ startRemoved: z.boolean().optional() });

export const laneView = tabView.pick({ user: true, url: true, labels: true, leader: true }).extend({
  tab: z.string(),
  spans: z.array(
    keptPeriod.extend({
      state: z.enum([...tabStates, "unknown"]),
      because: z.string(),
      /** For a span that goes on after an outage: when its state first began. */
      began: time.optional(),
    }),
  ),
  /** How each load was found to be gone. */
  ends: z.array(z.object({ at: time, state: z.enum(tabStates), because: z.string() })),
  leads: z.array(keptPeriod),
  marks: z.array(z.object({ at: time, kind: z.enum(["load", "command"]), text: z.string() })),
  /** What it has too many of in this window, so that the earliest are left out. */
  cut: z.array(z.enum(["states", "leads", "loads", "commands"])),
});
export type LaneView = z.output<typeof laneView>;

export const timelineView = z.object({
  /** By the server's clock. */
  now: time,
  /** The window. It starts no earlier than the first of its tabs, and ends no later than now. */
  since: time,
  until: time,
  /** The leader first, then tabs in trouble, then other open tabs, and then gone ones. */
  lanes: z.array(laneView),
  /** How many tabs were open at some time in the window. */
  tabs: z.int(),
  /** Those of them that have no lane in this answer. */
  omitted: z.int(),
  omittedInTrouble: z.int(),
  next,
  /** Times with no writer. Unless `exact`, there was none for only a part of the time. */
  outages: z.array(period.extend({ exact: z.boolean() })),
});
export type TimelineView = z.output<typeof timelineView>;
