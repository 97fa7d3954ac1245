export * from "./actions.ts";
export * from "./carry-out.ts";
export * from "./subjects.ts";
export * from "./viewing.ts";
export * from "./words.ts";
