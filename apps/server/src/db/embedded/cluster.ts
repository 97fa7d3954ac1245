import { randomBytes } from "node:crypto";
import { mkdtempSync, readdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { StartError } from "../../base/start-error.ts";
import { type Run, requireOwnCluster, runAsPostgres } from "./account.ts";
import { installPostgres } from "./install.ts";
import { choosePort, loopback } from "./port.ts";
import { findPostmaster, forgetDeadPostmaster } from "./postmaster.ts";
import { readPrivateFile, writePrivateFile } from "./private-file.ts";
import { findPostgres } from "./programs.ts";

const user = "tabwatch";
const draftPrefix = "postgres-draft-";
const pollMs = 20;
const patienceMs = 60_000;
/** A start can lose its port to another program, or meet the last backends of a server that was killed. */
const startAttempts = 3;
const retryMs = 500;

/** The files and server of one PostgreSQL cluster. The caller keeps other processes out while it uses one. */
export class Cluster {
  readonly #dataDir: string;
  readonly #bin: string;
  readonly #dir: string;
  readonly #log: string;
  readonly #passwordFile: string;
  readonly #portFile: string;

  private constructor(dataDir: string, bin: string) {
    this.#dataDir = dataDir;
    this.#bin = bin;
    this.#dir = join(dataDir, "postgres");
    this.#log = join(dataDir, "postgres.log");
    this.#passwordFile = join(dataDir, "postgres-password");
    this.#portFile = join(dataDir, "postgres-port");
  }

  /** Finds the programs that fit the cluster, and creates the cluster if there is none. */
  static async prepare(dataDir: string, pgBin: string | null): Promise<Cluster> {
    requireOwnCluster(join(dataDir, "postgres"));
    const exists = readdirSync(dataDir).includes("postgres");
    const major = exists ? Number(readFileSync(join(dataDir, "postgres", "PG_VERSION"), "utf8")) : null;
    const { bin } = findPostgres({ pgBin, major, dataDir }) ?? (await installPostgres(dataDir, major));
    const cluster = new Cluster(dataDir, bin);
    if (!exists) await cluster.#create();
    return cluster;
  }

  /** Starts the server, or adopts the one that is running, and answers its URL. */
  async start(): Promise<string> {
    const password = readPrivateFile(this.#passwordFile);
    if (!password) throw new StartError(`The database's password is missing. Restore ${this.#passwordFile}.`);
    const savedPort = Number(readPrivateFile(this.#portFile));

    const deadline = performance.now() + patienceMs;
    let attempts = 0;
    while (performance.now() < deadline) {
      const running = findPostmaster(this.#dir);
      if (running?.ready) {
        if (running.port !== savedPort) writePrivateFile(this.#portFile, String(running.port));
        return `postgres://${user}:${password}@${loopback}:${running.port}/postgres`;
      }
      if (running) await Bun.sleep(pollMs);
      else if (attempts++ === startAttempts) break;
      else if (!(await this.#launch(choosePort(savedPort)))) await Bun.sleep(retryMs);
    }
    throw this.#failure("start");
  }

  async stop(): Promise<void> {
    if (!findPostmaster(this.#dir)) return;
    await this.#run("pg_ctl", this.#dir, () => ["stop", "--silent", "--mode=fast"]);
  }

  /** Builds under another name first, so that an interrupted run never looks like a cluster. */
  async #create(): Promise<void> {
    for (const name of readdirSync(this.#dataDir).filter((name) => name.startsWith(draftPrefix))) {
      // An interrupted run's initdb may still be writing there, and then a failure to tidy up harms nothing.
      await Bun.$`rm -rf ${join(this.#dataDir, name)}`.quiet().nothrow();
    }
    const draft = mkdtempSync(join(this.#dataDir, draftPrefix));
    const password = randomBytes(24).toString("hex");
    const lentPassword = `${draft}.password`;
    writePrivateFile(this.#passwordFile, password);
    writePrivateFile(lentPassword, password);
    const created = await this.#run("initdb", draft, (lend) => [
      ...["--username", user, "--pwfile", lend(lentPassword), "--auth=scram-sha-256"],
      ...["--encoding=UTF8", "--no-locale", "--no-instructions"],
    ]);
    rmSync(lentPassword);
    if (!created) throw this.#failure("create its database");
    renameSync(draft, this.#dir);
  }

  #launch(port: number): Promise<boolean> {
    forgetDeadPostmaster(this.#dir);
    const options = `-p ${port} -c listen_addresses=${loopback} -c unix_socket_directories= -c timezone=UTC`;
    return this.#run("pg_ctl", this.#dir, () => ["start", "--silent", "-o", options]);
  }

  #run(name: string, clusterDir: string, args: Run["args"]): Promise<boolean> {
    return runAsPostgres({ program: join(this.#bin, name), clusterDir, logPath: this.#log, args });
  }

  #failure(action: string): StartError {
    const lines = readPrivateFile(this.#log)?.split("\n") ?? [];
    const cause = lines.flatMap((line) => /(?:FATAL|PANIC|error): +(.*)/.exec(line)?.[1] ?? []).at(-1);
    return new StartError(`PostgreSQL could not ${action}${cause ? `: ${cause}` : ""}. See ${this.#log}`);
  }
}
