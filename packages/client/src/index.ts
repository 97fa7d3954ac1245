export { connect, reloadOnNewBuild } from "./anywhere.ts";
export type * from "./types.ts";
