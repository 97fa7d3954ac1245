/**
 * Properties that /tabwatch.js may shorten, since they never leave it: not to the app, the server, a hosted worker or
 * the extras. build.test.ts checks that, and terser itself spares any name that the browser has.
 */
export const privateNames = `
  abandon answer dropClaims ask resend settle withExtras welcomes underWay ending
  giveToken welcomed describe linked isEnding
  pongAt newsAt unsavedAt censusAt
  openAt mustAsk giveUpAt heardAt offlineAt fetchAt quiet retryMs tend excuse reached suspect
  given confirmedAt shown sentAt lastAt gist failures spend forgive
`
  .trim()
  .split(/\s+/);
