// The process around a server: its environment, its signals, the embedded database and the banner.

import { drainMs } from "@tabwatch/protocol";
import { version } from "../../../package.json";
import { isLoopback, localBanner } from "./banner.ts";
import { log } from "./base/log.ts";
import { type Env, readConfig } from "./config.ts";
import { type Embedded, openEmbedded, writeLocalUrl } from "./db/embedded/index.ts";
import { lastWritesMs, type ServerOptions, startServer } from "./server.ts";

const stopSignal = () =>
  new Promise<null>((resolve) => {
    for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"] as const) process.on(signal, () => resolve(null));
  });

/** Resolves once the process has been told to stop and has drained. */
export async function serve(env: Env) {
  const config = readConfig(env);
  let embedded: Promise<Embedded> | undefined;
  let banner = "";
  const withEmbedded: ServerOptions = {
    async openDatabase() {
      embedded = openEmbedded(config);
      const { url, adminKey } = await embedded;
      // libpq's variables, if any are set, are for other databases. The driver reads some of them by itself.
      for (const name of Object.keys(process.env)) if (name.startsWith("PG")) delete process.env[name];
      return { url: `${url}?sslmode=disable`, adminKey };
    },
    async beforeServing(services, runtime) {
      if (embedded && isLoopback(config.host)) banner = await localBanner(services, runtime, (await embedded).url);
    },
    becameWriter: () => writeLocalUrl(config.dataDir, server.url),
  };

  const signalled = stopSignal();
  const outOfTime = signalled.then(() => Bun.sleep(drainMs - lastWritesMs));
  const server = startServer(config, config.databaseUrl === null ? withEmbedded : {});
  try {
    const started = await Promise.race([server.started, signalled]);
    if (started) {
      const { health, id } = started;
      const about = { health, url: server.publicUrl, server: id, version };
      log.info(`Tabwatch is ${health === "standby" ? "a standby" : health} at ${server.publicUrl}`, about);
      if (banner) console.log(banner);
      await signalled;
      log.info("Draining.");
    }
    await server.stop();
  } finally {
    // A database that is frozen or slow has been told to stop, and does so without this process.
    await Promise.race([(await embedded)?.close(), outOfTime]);
  }
}
