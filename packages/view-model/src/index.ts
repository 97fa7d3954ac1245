export * from "./actions.ts";
export * from "./format.ts";
export * from "./live-queries.ts";
export * from "./run-action.ts";
export * from "./viewer-hold.ts";
