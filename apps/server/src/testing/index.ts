// The harness for tests of the server: the real server in the test's own process, on real PostgreSQL.
//
//   const server = useServer();
//   test("a tab that joins leads", async () => {
//     const tab = await server.join("lobby");
//     expect(await server.client.getRoom("lobby")).toMatchObject({ leader: tab.id });
//   });
//
// `test-server.ts` is the server with its helpers, and `databases.ts` gives each server a database.
// `served-routes.ts` records the routes that tests have reached, so that a run fails if one has no test.
// The tabs and readers are those of the end-to-end tests.

export { FakePage } from "../../../../e2e/support/fake-page.ts";
export { newIdentity, RawTab } from "../../../../e2e/support/raw-tab.ts";
export { openStream } from "../../../../e2e/support/stream.ts";
export { until } from "../../../../e2e/support/wait.ts";
export { happen, Receiver } from "../../../../e2e/support/webhook-receiver.ts";
export { ADMIN_KEY, useServer } from "./test-server.ts";
