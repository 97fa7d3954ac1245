/** In a query, the app that rooms with no claim and no colon share. No room's name gives it. Answers say null. */
export const sharedApp = ":";

/** What is counted for each build. */
export const buildCountNames = [
  "loads",
  "hungLoads",
  "crashedConfirmed",
  "crashedProbable",
  "vanishedWhileHung",
  "vanishedOtherwise",
  "neverReady",
] as const;
export type BuildCountName = (typeof buildCountNames)[number];
