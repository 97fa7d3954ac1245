// One Tabwatch server. `startServer` wires the parts together, and touches nothing that belongs to the whole process,
// so several servers can share one. `serve.ts` is the process around it, and `testing/` starts it for tests.
// A server listens first, so that health checks are answered. It then warms up (migrates the database and builds the
// dashboard), serves as the writer or as a standby, and drains when it is stopped.

import { drainMs, signInPage, withTimeout } from "@tabwatch/protocol";
import { createApp } from "./app.ts";
import { Keys } from "./auth/keys.ts";
import { currentSecretName, SigningSecrets } from "./auth/signing-secrets.ts";
import { sharedSecret, Tokens } from "./auth/tokens.ts";
import { systemClock } from "./base/clock.ts";
import { log, Outage } from "./base/log.ts";
import { Metrics } from "./base/metrics.ts";
import { StartError } from "./base/start-error.ts";
import { catchUpJob } from "./cluster/catch-up.ts";
import { Membership } from "./cluster/membership.ts";
import { openWriter } from "./cluster/open-writer.ts";
import { Owners } from "./cluster/owners.ts";
import type { Config } from "./config.ts";
import { Audit } from "./db/audit.ts";
import { Database, DatabaseError, type DatabaseSource } from "./db/database.ts";
import { migrate } from "./db/migrate.ts";
import { Outbox } from "./engine/outbox.ts";
import { alertSource } from "./features/alerts/channel.ts";
import { ArgumentChecker } from "./features/arguments/checker.ts";
import { Backfill } from "./features/backfill/backfill.ts";
import { Dispatcher } from "./features/delivery/dispatcher.ts";
import { PairingCodes } from "./features/devices/codes.ts";
import { DeviceStore } from "./features/devices/store.ts";
import { Eraser } from "./features/erasure/eraser.ts";
import { Feed } from "./features/events/feed.ts";
import { Regressions } from "./features/history/regressions.ts";
import { Grouper } from "./features/issues/grouper.ts";
import { EngineSecrets } from "./features/keys/engine-secrets.ts";
import { KeeperTokens } from "./features/keys/keeper-tokens.ts";
import { SizeMeter } from "./features/monitoring/database-size.ts";
import { ShardPolicies } from "./features/policies/shard-policies.ts";
import { Retention } from "./features/retention/retention.ts";
import { People } from "./features/sign-in/people.ts";
import { PersonSessions } from "./features/sign-in/person-sessions.ts";
import { Provider } from "./features/sign-in/provider.ts";
import { ReportedLoads } from "./features/signals/reported-loads.ts";
import { Mapper } from "./features/source-maps/mapper.ts";
import { webhookSource } from "./features/webhooks/channel.ts";
import { Gateway } from "./gateway/gateway.ts";
import { type Assets, buildAssets } from "./http/assets.ts";
import { Forwarder } from "./http/forwarder.ts";
import { listen, localUrl } from "./http/listen.ts";
import { RelayedSockets } from "./http/relayed-sockets.ts";
import type { Sockets } from "./http/websockets.ts";
import { healthOf, type Runtime, type Services } from "./runtime.ts";

const retryMs = 500;
/** Time for answers and close frames that are still being sent. */
export const lastWritesMs = 300;
const lastAnswersMs = 1500;

export type DatabaseAccess = { url: string; adminKey: string };

export type ServerOptions = {
  /** Needed if the config has no `databaseUrl`. It is called once the server listens. */
  openDatabase?(): Promise<DatabaseAccess>;
  /** Builds the dashboard and the SDK's scripts. */
  buildAssets?(): Promise<Assets>;
  /** Runs after the warm-up, before any route is served. */
  beforeServing?(services: Services, runtime: Runtime): Promise<void>;
  becameWriter?(): void;
};

export type RunningServer = ReturnType<typeof startServer>;

/** Waits out a database that is away. Null if the server is told to stop meanwhile. */
async function warmUp(
  config: Config,
  source: DatabaseSource,
  adminKey: string,
  { gateway, relayed }: Sockets,
  runtime: Runtime,
) {
  const database = new Database(source, { connections: 5, timeoutMs: 5000 });
  const feed = new Feed(database);
  const writer = openWriter(
    source,
    config,
    {
      carryOut: (effect) => gateway.carryOut(effect),
      closeSockets: (engine) => gateway.closeAll(engine),
      journalAt: (seq) => feed.advance(seq),
    },
    { clock: systemClock, log, metrics: runtime.metrics },
    new ArgumentChecker(),
  );
  const forwarder = config.advertiseUrl ? new Forwarder(writer, relayed) : null;
  await using unlessWarm = new AsyncDisposableStack();
  unlessWarm.defer(() => database.close());
  unlessWarm.defer(() => writer.stop());
  const outage = new Outage("The database at DATABASE_URL");
  while (!runtime.draining) {
    try {
      await migrate(database);
      await sharedSecret(database, currentSecretName);
      const pairingCodes = new PairingCodes(await sharedSecret(database, "pairing"), systemClock);
      await writer.prepare();
      const owners = new Owners(writer, await sharedSecret(database, "cluster"));
      const { sourceMapFor } = await runtime.assets;
      const mapper = new Mapper(database, sourceMapFor);
      const outbox = new Outbox(database, writer, runtime.dashboardUrl);
      const audit = new Audit(database, outbox);
      const signingSecrets = new SigningSecrets(database, audit);
      const engineSecrets = new EngineSecrets(signingSecrets, owners);
      const shardPolicies = new ShardPolicies(database, owners);
      const tokens = new Tokens(signingSecrets, config.tokenSecrets, runtime.publicUrl);
      const channelSettings = {
        networks: config.webhookNetworks,
        smtp: config.smtp,
        dashboardUrl: runtime.dashboardUrl,
      };
      const channels = [webhookSource(channelSettings.networks), alertSource(channelSettings)];
      const dispatcher = new Dispatcher(source, writer, feed, channels);
      const keys = new Keys(database, audit, adminKey);
      const keeperTokens = new KeeperTokens(database, writer, tokens, keys.admin, owners);
      const provider = config.oidc && new Provider(config.oidc, `${runtime.dashboardUrl}/${signInPage}`);
      const sizeMeter = new SizeMeter(database);
      outage.end();
      unlessWarm.move();
      return {
        database,
        audit,
        keys,
        tokens,
        signingSecrets,
        engineSecrets,
        shardPolicies,
        keeperTokens,
        people: provider && new People(provider, new PersonSessions(database, audit)),
        devices: new DeviceStore(database, audit),
        pairingCodes,
        feed,
        gateway,
        writer,
        owners,
        reportedLoads: new ReportedLoads(database),
        membership: new Membership(database, writer, config),
        sizeMeter,
        dispatcher,
        channelSettings,
        outbox,
        eraser: new Eraser(source, writer, owners, audit),
        jobs: [
          dispatcher,
          outbox.job,
          keeperTokens.job,
          sizeMeter.job,
          catchUpJob(writer, [engineSecrets, shardPolicies]),
          new Regressions(database, writer, feed, outbox),
          new Retention(source, writer, owners, config),
          new Backfill(source, writer, owners),
          new Grouper(source, writer, mapper, outbox),
        ],
        mapper,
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
  { feed, writer, membership, jobs, eraser, mapper, database }: Services,
  { gateway, relayed }: Sockets,
) {
  feed.close();
  await Promise.all([writer.stop(), relayed.drain(), membership.leave(), ...jobs.map((job) => job.stop())]);
  mapper.close();
  await Promise.all([database.close(), eraser.close(), gateway.polled.awaitNextPolls()]);
}

/** Returns as soon as it listens. Throws a StartError if it cannot. */
export function startServer(config: Config, options: ServerOptions = {}) {
  const stopping = new AbortController();
  const stopRequested = new Promise<null>((resolve) => stopping.signal.addEventListener("abort", () => resolve(null)));
  const metrics = new Metrics();
  const runtime: Runtime = {
    metrics,
    publicUrl: "",
    dashboardUrl: "",
    crashReportsUrl: config.crashReportsUrl,
    assets: (options.buildAssets ?? buildAssets)(),
    services: null,
    databaseAway: false,
    draining: false,
    stopping: stopping.signal,
  };
  const sockets = {
    gateway: new Gateway({ clock: systemClock, log, metrics, maxTabs: config.maxTabs }),
    relayed: new RelayedSockets(metrics),
  };
  const listener = listen(config, createApp(runtime), sockets, metrics);
  const url = localUrl(config.host, listener.port);
  metrics.watchEventLoop(stopping.signal);
  runtime.publicUrl = config.publicUrl ?? url;
  runtime.dashboardUrl = config.dashboardUrl ?? runtime.publicUrl;

  async function start() {
    const access = (await options.openDatabase?.()) ?? { url: config.databaseUrl, adminKey: config.adminKey };
    const { url, adminKey } = access as DatabaseAccess;
    const services = await warmUp(config, { url, onUnanswered: listener.checkOpenFiles }, adminKey, sockets, runtime);
    if (!services) return null;
    if (!runtime.draining) await options.beforeServing?.(services, runtime);
    if (runtime.draining) return drain(services, sockets).then(() => null);

    runtime.services = services;
    await services.membership.join();
    services.writer.start({
      engineStarted(engine) {
        services.outbox.wake();
        services.engineSecrets.engineStarted(engine);
        options.becameWriter?.();
      },
      outboxFilled: () => services.outbox.wake(),
    });
    for (const job of services.jobs) void job.run();
    while (healthOf(runtime) === "starting") await services.writer.changed.wait(retryMs);
    return { id: services.writer.id, health: healthOf(runtime) };
  }

  async function stop() {
    const spread = runtime.services?.writer.directory.spread;
    if (spread) await runtime.services?.writer.leave();
    const endAt = performance.now() + drainMs - 3 * lastWritesMs;
    // A command that followed its shard waits for its tab to reconnect. A balancer may cut it once this process drains.
    if (spread) await runtime.services?.forwarder?.awaitAnswers(lastAnswersMs);
    runtime.draining = true;
    stopping.abort();
    // A warm-up that is under way is not waited for. It closes what it has opened when it next looks.
    if (runtime.services) await withTimeout(drain(runtime.services, sockets), endAt - performance.now());
    const forwarder = runtime.services?.forwarder;
    const closed = listener.stop(forwarder ? 2 * lastWritesMs : lastWritesMs);
    await withTimeout(closed, lastWritesMs);
    forwarder?.stop();
    await closed;
  }

  let stopped: Promise<void> | undefined;
  return {
    /** Where this machine finds it. */
    url,
    publicUrl: runtime.publicUrl,
    metrics,
    /** Answers a request without the network. A WebSocket needs `url`. */
    fetch: listener.fetch,
    /** Resolves once it is the writer or a standby, or to null if it is stopped first. Rejects if it cannot start. */
    started: Promise.race([start(), stopRequested]),
    /** Drains it and closes its port, within `drainMs` once its shards have moved. It may be called at any time, and more than once. */
    stop: () => (stopped ??= stop()),
  };
}
