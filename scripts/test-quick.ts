// `npm run test:quick`: the protocol, the core, the engine and every route, with no browser and no child server.
import { ensureQuickPrograms } from "./programs.ts";
import { finish, install, runBunTests } from "./suites.ts";

// The embedded database's tests start and kill processes and clusters of their own.
const leftOut = "--path-ignore-patterns=**/db/embedded/**";

install(ensureQuickPrograms);
finish(...(await runBunTests(leftOut, "./packages/protocol", "./packages/presence", "./apps/server")));
