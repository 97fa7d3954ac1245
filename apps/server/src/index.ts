// The server's one entry, which `tabwatch serve` calls. `serve.ts` is the process, and `server.ts` the server in it.
import { log } from "./base/log.ts";
import { StartError } from "./base/start-error.ts";
import { serve } from "./serve.ts";

/** The runtime's own report of an error would print its message and its properties. */
function fail(error: unknown) {
  if (error instanceof StartError) log.error(error.message);
  else log.bug("the server", error);
  process.exit(1);
}

/** Makes this process a server, with its settings from the environment, and exits when that has stopped. */
export async function runServer() {
  process.on("uncaughtException", fail).on("unhandledRejection", fail);
  await serve(process.env).catch(fail);
  process.exit(0);
}
