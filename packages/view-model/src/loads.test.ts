import { expect, test } from "bun:test";
import { describeEvent } from "./format.ts";
import { endingOf } from "./loads.ts";

test.each([
  ["reload", "reloaded", "reloaded"],
  ["navigate", "navigated", "navigated away"],
  [null, "new load", "gave way to the next load"],
  ["of a newer server", "new load", "gave way to the next load"],
])("only a reload is called one: %s", (navigation, title, ending) => {
  expect(describeEvent({ kind: "tab-reloaded", state: null, data: { loads: 2, navigation } }).title).toBe(title);
  expect(endingOf({ state: null, cause: null, followedBy: navigation, hung: false })).toBe(ending);
});
