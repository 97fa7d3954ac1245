// A tab's loads, each with how it began and ended.

import { z } from "zod";
import { tabStates } from "../base/states.ts";
import { pageError } from "../wire/frames.ts";
import { next, time } from "./resources.ts";
import { censusView } from "./summaries.ts";

/** `same-page` is a document that had a load before: it left the back/forward cache, or connected again. */
const navigation = z.enum(["navigate", "reload", "back-forward", "same-page", "duplicate"]);
export type Navigation = z.output<typeof navigation>;

export const tabLoadView = z.object({
  id: z.string(),
  /** It is the tab's latest. */
  current: z.boolean(),
  /** 1 for the tab's first. Null where it was not recorded. */
  number: z.int().nullable(),
  loadedAt: time,
  /** The last that it reported. */
  url: z.string().nullable(),
  build: z.string().nullable(),
  browser: z.string().nullable(),
  /** How it began. Null where the page did not say. */
  navigation: navigation.nullable(),
  /** It hung at some time. */
  hung: z.boolean(),
  endedAt: time.nullable(),
  /** Its last verdict. Null for a load that simply gave way to the next. */
  state: z.enum(tabStates).nullable(),
  cause: z.string().nullable(),
  because: z.string().nullable(),
  /** As for a tab. */
  awaitingReturn: z.boolean(),
  /** How the load that it gave way to began. */
  followedBy: navigation.nullable(),
});
export type TabLoadView = z.output<typeof tabLoadView>;

export const tabLoadsPage = z.object({ loads: z.array(tabLoadView), next });
export type TabLoadsPage = z.output<typeof tabLoadsPage>;

/** With its last errors and samples. Null means that they were not kept. */
export const inspectedLoad = tabLoadView.extend({
  errors: z.array(pageError.extend({ at: time })).nullable(),
  samples: censusView.shape.samples.nullable(),
});
export type InspectedLoad = z.output<typeof inspectedLoad>;
