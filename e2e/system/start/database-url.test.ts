// DATABASE_URL and libpq's variables, against real PostgreSQL with TLS.
import { afterAll, beforeAll, expect, setDefaultTimeout, test } from "bun:test";
import { chown, mkdir, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { readConfig } from "@tabwatch/server/config";
import { Database } from "@tabwatch/server/db/database";
import { sql } from "drizzle-orm";
import { newCertificate } from "../../support/certificate.ts";
import { type Cluster, startCluster } from "../../support/postgres.ts";
import { ADMIN_KEY, Server } from "../../support/server.ts";
import { until } from "../../support/wait.ts";

setDefaultTimeout(60_000);
let cluster: Cluster;
let base: string;
let folder: string;

/** A server's certificate names localhost, so its address is the wrong name. */
const urlOf = (text) =>
  `postgres://tabwatch:${new URL(base).password}@${text}`
    .replace(/@([\w.]+)\//, `@$1:${new URL(base).port}/`)
    .replaceAll("$/", `${folder}/`);

async function setTls(value) {
  await cluster.psql(base, `alter system set ssl = ${value}`);
  await cluster.psql(base, "select pg_reload_conf()");
  await until("the setting", async () => `${await cluster.psql(base, "show ssl")}` === value);
}

beforeAll(async () => {
  cluster = await startCluster();
  base = await cluster.createDatabase();
  folder = join(cluster.dataDir, "postgres");
  const { uid, gid } = await stat(folder);
  async function write(name, text) {
    await mkdir(join(folder, name, ".."), { recursive: true });
    await writeFile(join(folder, name), text, { mode: 0o600 });
    await chown(join(folder, name), uid, gid);
  }
  for (const places of Object.values({
    server: ["server", "trusting/.postgresql/root"],
    other: ["other", "misled/.postgresql/root"],
    client: ["client", "known/.postgresql/postgresql"],
  })) {
    const { key, cert } = await newCertificate();
    for (const place of places) await Promise.all([write(`${place}.crt`, cert), write(`${place}.key`, key)]);
  }
  await write("wary/.postgresql/root.crl", "");
  await write("pg_ident.conf", "clients localhost tabwatch\n");
  await write(
    "pg_hba.conf",
    `hostssl tls all all scram-sha-256
    hostnossl plain all all scram-sha-256
    hostssl certified all all cert map=clients
    host tls,plain,certified all all reject
    host all all all scram-sha-256\n`,
  );
  for (const name of ["any_way", "tls", "plain", "certified"]) await cluster.psql(base, `create database ${name}`);
  await cluster.psql(base, "alter system set ssl_ca_file = 'client.crt'");
  await setTls("on");
});
afterAll(() => cluster[Symbol.asyncDispose]());

/** Gives `tls`, `plain`, or why there is no connection. */
async function connectionBy(url, settings = {}) {
  const env = Object.fromEntries(
    Object.entries({ HOME: "$/", ...settings }).map(([name, value]) => [name, value.replace("$/", `${folder}/`)]),
  );
  const before = { ...process.env };
  Object.assign(process.env, env);
  let database: Database;
  try {
    const { databaseUrl } = readConfig({ ...env, DATABASE_URL: url, TABWATCH_ADMIN_KEY: ADMIN_KEY });
    database = new Database(databaseUrl, { connections: 1, timeoutMs: 10_000 });
    const [{ ssl }] = await database.rows(sql`select ssl from pg_stat_ssl where pid = pg_backend_pid()`);
    return ssl ? "tls" : "plain";
  } catch (error) {
    return error.message;
  } finally {
    for (const name of Object.keys(env)) {
      if (name in before) process.env[name] = before[name];
      else delete process.env[name];
    }
    await database?.close();
  }
}

const [tls, plain, untrusted, wrongName] = [/^tls$/, /^plain$/, /self.signed|verify|signature/, /altnames|cert's list/];

test.each([
  ["localhost/any_way", {}, tls],
  ["localhost/tls", {}, tls],
  ["localhost/plain", {}, plain],
  ["localhost/any_way?sslmode=disable", {}, plain],
  ["localhost/any_way?sslmode=allow", {}, plain],
  ["localhost/tls?sslmode=allow", {}, tls],
  ["localhost/plain?sslmode=prefer", {}, plain],
  ["localhost/any_way?sslmode=require", {}, tls],
  ["localhost/any_way?SSLMode=Require", {}, tls],
  ["localhost/plain?sslmode=require", {}, /pg_hba/],
  ["localhost/any_way?sslmode=require&sslrootcert=$/other.crt", {}, untrusted],
  ["127.0.0.1/any_way?sslmode=verify-ca&sslrootcert=$/server.crt", {}, tls],
  ["localhost/any_way?sslmode=verify-ca&sslrootcert=$/other.crt", {}, untrusted],
  ["localhost/any_way?sslmode=verify-ca", {}, untrusted],
  ["localhost/any_way?sslmode=verify-full&sslrootcert=$/server.crt", {}, tls],
  ["127.0.0.1/any_way?sslmode=verify-full&sslrootcert=$/server.crt", {}, wrongName],
  ["localhost/any_way?sslmode=verify-full", {}, untrusted],
  ["localhost/any_way?sslrootcert=system", {}, untrusted],
  ["localhost/any_way", { PGSSLROOTCERT: "system" }, untrusted],
  ["localhost/any_way", { PGSSLMODE: "disable" }, plain],
  ["localhost/any_way?sslmode=require", { PGSSLMODE: "disable" }, tls],
  ["localhost/any_way", { PGSSLMODE: "verify-full", PGSSLROOTCERT: "$/server.crt" }, tls],
  ["localhost/any_way?sslmode=require", { PGSSLROOTCERT: "$/other.crt" }, untrusted],
  ["localhost/any_way", { PGSSLROOTCERT: "$/other.crt" }, untrusted],
  ["localhost/any_way?sslmode=verify-full", { HOME: "$/trusting" }, tls],
  ["localhost/any_way?sslmode=require", { HOME: "$/misled" }, untrusted],
  ["localhost/any_way", { HOME: "$/misled" }, tls],
  ["localhost/certified?sslmode=require", {}, /client certificate/],
  ["localhost/certified?sslcert=$/client.crt&sslkey=$/client.key", {}, tls],
  ["localhost/certified", { PGSSLCERT: "$/client.crt", PGSSLKEY: "$/client.key" }, tls],
  ["localhost/certified", { HOME: "$/known" }, tls],
  ["localhost/any_way?sslmode=require&channel_binding=require", {}, tls],
  ["localhost/any_way?sslmode=disable&channel_binding=require", {}, /channel_binding/],
  ["localhost/any_way?sslaccept=strict", {}, untrusted],
  ["localhost/any_way?sslaccept=strict&sslcert=$/server.crt", {}, tls],
  ["localhost/any_way?sslmode=require&sslaccept=accept_invalid_certs", {}, tls],
  ["localhost/any_way?sslmode=no-verify", {}, tls],
  ["localhost/any_way?ssl=true", {}, untrusted],
  ["localhost/any_way?ssl_min_protocol_version=TLSv1.3&gssencmode=disable", {}, tls],
  ["localhost/any_way?keepalives=1&keepalives_idle=30&keepalives_interval=10&keepalives_count=5", {}, tls],
  ["localhost/any_way?pgbouncer=true&schema=public&connection_limit=1&pool_timeout=0&connect_timeout=15", {}, tls],
  ["localhost/any_way?sslmode=require&supa=base-pooler.x&", {}, tls],
  ["localhost/any_way?options=-c%20work_mem%3D8MB&search_path=app&application_name=tabs", {}, tls],
  ["localhost/any_way?options=-c%20no_such%3D1", {}, /no_such/],
  ["127.0.0.1/any_way?host=localhost&sslmode=verify-full&sslrootcert=$/server.crt", {}, tls],
  ["localhost/any_way?target_session_attrs=read-write", {}, tls],
  ["localhost/any_way?sslmod=require", {}, /^DATABASE_URL .*sslmod\b/],
  ["localhost/any_way?sslmode=requir", {}, /^DATABASE_URL .*sslmode.*verify-full/],
  ["localhost/any_way", { PGSSLMODE: "on" }, /^PGSSLMODE .*verify-full/],
  ["localhost/any_way?sslaccept=strct", {}, /^DATABASE_URL .*sslaccept/],
  ["localhost/any_way?channel_binding=required", {}, /^DATABASE_URL .*channel_binding/],
  ["localhost/any_way?connect_timeout=soon", {}, /^DATABASE_URL .*connect_timeout/],
  ["localhost/any_way?sslmode=disable&sslaccept=strict", {}, /^DATABASE_URL .*sslaccept/],
  ["localhost/any_way?sslmode=disable&sslrootcert=system", {}, /^DATABASE_URL .*sslrootcert/],
  ["localhost/any_way?sslrootcert=$/missing.crt", {}, /^DATABASE_URL .*sslrootcert.*ENOENT/],
  ["localhost/any_way?sslrootcert=$/PG_VERSION", {}, /^DATABASE_URL .*sslrootcert.*PEM/],
  ["localhost/any_way?sslcert=$/client.crt", {}, /^DATABASE_URL .*sslkey/],
  ["localhost/any_way?sslcert=$/client.crt&sslkey=$/other.key", {}, /^DATABASE_URL .*sslkey/],
  ["localhost/any_way?sslcrl=$/revoked.crl", {}, /^DATABASE_URL .*sslcrl/],
  ["localhost/any_way?sslrootcert=$/server.crt", { HOME: "$/wary" }, /root.crl/],
  ["localhost/any_way?gssencmode=require", {}, /^DATABASE_URL .*gssencmode/],
  ["localhost/any_way?target_session_attrs=standby", {}, /^DATABASE_URL .*target_session_attrs/],
])("%s with %j gives %p", async (url, env, expected) => {
  expect(await connectionBy(urlOf(url), env)).toMatch(expected);
});

test.each([' "URL" ', "'URL'\r\n", "psql 'URL'"])("%j is understood", async (typed) => {
  expect(await connectionBy(typed.replace("URL", urlOf("localhost/any_way?sslmode=require")))).toBe("tls");
});

test("sslrootcert=system trusts what the machine trusts, and a server that is not trusted stops the start", async () => {
  const url = urlOf("localhost/tls?sslrootcert=system");
  await using _trusting = await Server.start(url, { SSL_CERT_FILE: join(folder, "server.crt") });
  await using doubting = new Server(url);
  await until("the start to stop", () => !doubting.process.alive);
  expect(JSON.parse(doubting.process.output).message).toMatch(untrusted);
});

test("a login that is refused both ways leaves no later one in plain text", async () => {
  await cluster.psql(base, `create role barred nologin password '${new URL(base).password}'`);
  const url = urlOf("localhost/any_way?sslmode=prefer").replace("tabwatch:", "barred:");
  const database = new Database(url, { connections: 1, timeoutMs: 10_000 });
  await using _ = { [Symbol.asyncDispose]: () => database.close() };
  const ask = () => database.rows(sql`select ssl from pg_stat_ssl where pid = pg_backend_pid()`);
  await expect(ask()).rejects.toThrow("not permitted to log in");
  await cluster.psql(base, "alter role barred login");
  expect((await ask())[0].ssl).toBe(true);
});

test("a server with no TLS is used only where the mode allows that", async () => {
  await setTls("off");
  for (const env of [{}, { HOME: "$/known" }, { PGSSLROOTCERT: "$/server.crt" }])
    expect(await connectionBy(urlOf("localhost/any_way"), env)).toBe("plain");
  for (const query of ["sslmode=require", "sslmode=verify-full", "sslrootcert=$/server.crt", "sslaccept=strict"])
    expect(await connectionBy(urlOf(`localhost/any_way?${query}`))).toMatch(/does not support SSL/);
});

test("libpq's variables do not bear on the embedded database", async () => {
  const env = { PGSSLCRL: "revoked.crl", PGGSSENCMODE: "require", PGREQUIREAUTH: "gss", PGSSLMODE: "verify-full" };
  await using server = await Server.start(undefined, { ...env, TABWATCH_DATA_DIR: cluster.dataDir });
  await server.stop();
});
