// Real writers on a new database, and a load that goes straight to each room's owner.
import { shardCount } from "@tabwatch/protocol";
import { SQL } from "bun";
import { allShards } from "../../../apps/server/src/db/shards.ts";
import type { Cluster } from "../../support/postgres.ts";
import { Replica } from "../../support/replica.ts";
import { until } from "../../support/wait.ts";
import { tokenSecret } from "../fleet.ts";
import { cpuMs, rssBytes } from "../usage.ts";
import { Load } from "./load.ts";

/** The hash does not split 30,000 tabs into exact halves. */
const mostTabs = 18_000;
const followMs = 100;
/** The writers listen on every address, so theirs must not be the tests' known key. */
const adminKey = crypto.randomUUID();

/** Linux searches long for a free port once 14,000 sockets go to one address, so each shard has its own on loopback. */
const addressFor = (url: string, shard: number) => url.replace("127.0.0.1", `127.0.0.${1 + shard}`);

export const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

export class Deployment {
  /** One writer has no setting for it. `main` is the program of another commit. */
  static async start(cluster: Cluster, writers: number, tabs: number, main?: string) {
    await using parts = new AsyncDisposableStack();
    const deployment = parts.use(new Deployment(await cluster.createDatabase(), writers, tabs, main));
    for (let started = 0; started < writers; started++) await deployment.add();
    await deployment.untilEven();
    await deployment.route();
    parts.move();
    return deployment;
  }

  /** Oldest first. */
  readonly replicas: Replica[] = [];
  readonly load: Load;
  readonly #sql: SQL;
  readonly #started = new AsyncDisposableStack();
  #urls: string[] = [];

  constructor(
    readonly databaseUrl: string,
    readonly writers: number,
    tabs: number,
    private readonly main?: string,
  ) {
    this.#sql = new SQL(databaseUrl, { max: 1 });
    this.load = new Load(tabs);
  }

  /** Starts a process, in the place of one that has ended if that is given. */
  async add(place?: Replica) {
    const settings = {
      HOST: "0.0.0.0",
      TABWATCH_ADMIN_KEY: adminKey,
      TABWATCH_TOKEN_SECRET: tokenSecret,
      TABWATCH_MAX_TABS: `${mostTabs}`,
      TABWATCH_WRITERS: this.writers > 1 ? `${this.writers}` : undefined,
    };
    place?.start(settings);
    const replica = place ?? this.#started.use(new Replica(this.databaseUrl, settings, this.main));
    await replica.process.until("it to serve", async () => /^(ready|standby)$/.test((await replica.health()) ?? ""));
    this.replicas.push(replica);
    return replica;
  }

  async stopOldest(signal?: NodeJS.Signals) {
    const oldest = this.replicas.shift() as Replica;
    await oldest.stop(signal);
    return oldest;
  }

  async count(from: string) {
    return Number((await this.#sql.unsafe(`select count(*) from tabwatch.${from}`))[0].count);
  }

  /** Every statement is a transaction of its own. PostgreSQL counts them about a second late. */
  async statements() {
    const [row] = await this.#sql`select xact_commit from pg_stat_database where datname = current_database()`;
    return Number(row.xact_commit);
  }

  /** Any state but a tab's first, and any leader but a room's first. */
  falseVerdicts() {
    return this.count(`events where kind = 'tab-state' and (state <> 'present' or data ->> 'from' is not null)
      or kind = 'leader-changed' and data ->> 'term' <> '1'`);
  }

  /** The address of each shard's owner, or null. */
  async owners(): Promise<(string | null)[]> {
    if (this.writers === 1) return allShards.map(() => this.replicas[0].url);
    const leases = await this.#sql`select name, advertise_url from tabwatch.leases`;
    return allShards.map((shard) => leases.find(({ name }) => name === `shard ${shard}`)?.advertise_url ?? null);
  }

  untilEven() {
    const isEven = (owners: unknown[]) =>
      this.replicas.every(({ url }) => owners.filter((owner) => owner === url).length === shardCount / this.writers);
    return until("an even spread of the shards", async () => isEven(await this.owners()), 60_000);
  }

  async untilBack() {
    let away = 0;
    const logs = () => this.replicas.map(({ output }) => output.slice(-2000)).join("\n");
    await until(
      () => `the last ${away} tabs to return. The writers printed:\n${logs()}`,
      async () => {
        await Bun.sleep(followMs);
        away = sum(await this.load.each("countAway"));
        return away === 0;
      },
      30_000,
    );
  }

  async route() {
    const urls = (await this.owners()).map((url, shard) => url ?? this.#urls[shard]);
    if (`${urls}` !== `${this.#urls}`) await this.load.each("route", urls.map(addressFor), true);
    this.#urls = urls;
  }

  /** Tells the load of each move for as long as `work` lasts. */
  async following<Result>(work: () => Promise<Result>) {
    let done = false;
    const follow = async () => {
      for (; !done; await Bun.sleep(followMs)) await this.route();
    };
    const [result] = await Promise.all([work().finally(() => (done = true)), follow()]);
    return result;
  }

  get cpuMs() {
    return sum(this.replicas.map(({ process }) => cpuMs(process.pid)));
  }

  get rssBytes() {
    return sum(this.replicas.map(({ process }) => rssBytes(process.pid)));
  }

  async [Symbol.asyncDispose]() {
    await this.#started.disposeAsync();
    await this.load[Symbol.asyncDispose]();
    await this.#sql.close();
  }
}
