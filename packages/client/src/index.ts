export { connect } from "./connect.ts";
export { reloadOnNewBuild } from "./page/new-build.ts";
export type * from "./types.ts";
