export * from "./api.ts";
export * from "./commands.ts";
export * from "./constants.ts";
export * from "./frames.ts";
export * from "./holds.ts";
export * from "./summaries.ts";
export * from "./text.ts";
export * from "./webhooks.ts";
