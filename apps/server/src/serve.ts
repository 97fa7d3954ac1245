// The life of a server process: listen, warm up, serve, drain.

import { drainMs } from "@tabwatch/protocol";
import { version } from "../../../package.json";
import { createApp } from "./app.ts";
import { Keys } from "./auth/keys.ts";
import { Tokens } from "./auth/tokens.ts";
import { isLoopback, localBanner } from "./banner.ts";
import { log, Outage } from "./base/log.ts";
import { Metrics } from "./base/metrics.ts";
import { StartError } from "./base/start-error.ts";
import { Membership } from "./cluster/membership.ts";
import { Writer } from "./cluster/writer.ts";
import { type Config, type Env, readConfig } from "./config.ts";
import { Database, DatabaseError } from "./db/database.ts";
import { openEmbedded, writeLocalUrl } from "./db/embedded/index.ts";
import { migrate } from "./db/migrate.ts";
import { Eraser } from "./features/erasure/eraser.ts";
import { Feed } from "./features/events/feed.ts";
import { Retention } from "./features/retention/retention.ts";
import { ReportedLoads } from "./features/signals/reported-loads.ts";
import { Dispatcher } from "./features/webhooks/dispatcher.ts";
import { Gateway } from "./gateway/gateway.ts";
import { buildAssets } from "./http/assets.ts";
import { Forwarder } from "./http/forwarding/forwarder.ts";
import { RelayedSockets } from "./http/forwarding/relayed-sockets.ts";
import { listen, localUrl, type Sockets } from "./http/listen.ts";
import { healthOf, type Runtime, type Services } from "./runtime.ts";

const retryMs = 500;
/** For answers and close frames that are on their way out. */
const lastWordsMs = 300;

/** Waits out a database that is away. Null if the process is told to stop meanwhile. */
async function warmUp(config: Config, url: string, adminKey: string, { gateway, relayed }: Sockets, runtime: Runtime) {
  const database = new Database(url, { connections: 5, timeoutMs: 5000 });
  const feed = new Feed(database);
  const writer = new Writer(
    url,
    config,
    {
      carryOut: (effect) => gateway.carryOut(effect),
      closeSockets: () => gateway.closeAll(),
      journalAt: (seq) => feed.advance(seq),
      leaseSeen: (lease) => forwarder?.follow(lease),
    },
    runtime.metrics,
  );
  const forwarder: Forwarder | null = config.advertiseUrl ? new Forwarder(writer, relayed, config.advertiseUrl) : null;
  const outage = new Outage("The database at DATABASE_URL");
  while (!runtime.draining) {
    try {
      await migrate(database);
      const tokens = await Tokens.open(database, config.tokenSecrets, runtime.publicUrl);
      await writer.prepare();
      await runtime.assets;
      outage.end();
      return {
        database,
        keys: new Keys(database, adminKey),
        tokens,
        feed,
        gateway,
        writer,
        reportedLoads: new ReportedLoads(database),
        membership: new Membership(database, writer.id),
        dispatcher: new Dispatcher(url, writer, feed, config.webhookNetworks),
        eraser: new Eraser(url, writer),
        retention: new Retention(url, writer, config),
        forwarder,
      } satisfies Services;
    } catch (error) {
      if (!(error instanceof DatabaseError)) throw error;
      if (error.misconfigured) throw new StartError(`Cannot use the database at DATABASE_URL: ${error.fullMessage}.`);
      outage.fail(error);
      runtime.databaseAway = true;
      await Bun.sleep(retryMs);
    }
  }
  return null;
}

async function drain(
  { feed, writer, membership, dispatcher, eraser, retention, database }: Services,
  { relayed }: Sockets,
) {
  feed.close();
  await Promise.all([writer.stop(), relayed.drain(), membership.leave(), dispatcher.stop(), retention.stop()]);
  await Promise.all([database.close(), eraser.close()]);
}

/** Resolves once the process has been told to stop and has drained. */
export async function serve(env: Env) {
  const config = readConfig(env);
  const stop = new AbortController();
  const metrics = new Metrics();
  const runtime: Runtime = {
    metrics,
    publicUrl: "",
    dashboardUrl: "",
    crashReportsUrl: config.crashReportsUrl,
    assets: buildAssets(),
    services: null,
    databaseAway: false,
    draining: false,
    stopping: stop.signal,
  };
  const sockets = { gateway: new Gateway(config.maxTabs, metrics), relayed: new RelayedSockets(metrics) };
  const server = listen(config, createApp(runtime), sockets, metrics);
  const url = localUrl(config.host, server.port);
  metrics.watchEventLoop(stop.signal);
  runtime.publicUrl = config.publicUrl ?? url;
  runtime.dashboardUrl = config.dashboardUrl ?? runtime.publicUrl;

  const stopped = Promise.withResolvers<null>();
  for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"] as const) {
    process.on(signal, () => {
      runtime.draining = true;
      stop.abort();
      stopped.resolve(null);
    });
  }

  const outOfTime = stopped.promise.then(() => Bun.sleep(drainMs - lastWordsMs));

  const embedded = config.databaseUrl === null ? await openEmbedded(config) : null;
  try {
    // libpq's variables, if any are set, are for other databases. The driver reads some of them by itself.
    if (embedded) for (const name of Object.keys(process.env)) if (name.startsWith("PG")) delete process.env[name];
    const databaseUrl = embedded ? `${embedded.url}?sslmode=disable` : (config.databaseUrl as string);
    const adminKey = embedded?.adminKey ?? (config.adminKey as string);
    const services = await Promise.race([warmUp(config, databaseUrl, adminKey, sockets, runtime), stopped.promise]);
    if (!services || runtime.draining) return;

    const banner = embedded && isLoopback(config.host) ? await localBanner(services, runtime, embedded.url) : "";
    runtime.services = services;
    services.membership.join();
    services.writer.start(() => embedded && writeLocalUrl(config.dataDir, url));
    void services.dispatcher.run();
    void services.retention.run();
    while (healthOf(runtime) === "starting") await services.writer.changed.wait(retryMs);
    const health = healthOf(runtime);
    const about = { health, url: runtime.publicUrl, server: services.writer.id, version };
    log.info(`Tabwatch is ${health === "standby" ? "a standby" : health} at ${runtime.publicUrl}`, about);
    if (banner) console.log(banner);

    await stopped.promise;
    log.info("Draining.");
    await Promise.race([drain(services, sockets), Bun.sleep(drainMs - 3 * lastWordsMs)]);
    await Promise.race([server.stop(), Bun.sleep(lastWordsMs)]);
  } finally {
    // A database that is frozen or slow has been told to stop, and does so without this process.
    await Promise.race([embedded?.close(), outOfTime]);
  }
}
