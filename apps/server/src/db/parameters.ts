// The parameters of DATABASE_URL: libpq's, and those that providers add for other drivers.

import type { Env } from "@tabwatch/api/data-dir";
import { z } from "zod";
import { StartError } from "../base/start-error.ts";

const oneOf = <const Values extends readonly [string, ...string[]]>(...values: Values) =>
  z
    .string()
    .toLowerCase()
    .pipe(z.enum(values, `must be ${values.length > 1 ? "one of " : ""}${values.join(", ")}`));
const seconds = z.string().regex(/^\d+$/, "must be a whole number of seconds").transform(Number);
const flag = z.stringbool("must be 1 or 0");
const tlsVersion = oneOf("tlsv1", "tlsv1.1", "tlsv1.2", "tlsv1.3").transform(
  (version) => version.replace("tls", "TLS") as "TLSv1.2",
);
const text = z.string();
const unsupported = z.never("is not supported");

const schema = z
  .object({
    host: text,
    port: text.regex(/^\d+(,\d+)*$/, "must be a number"),
    user: text,
    password: text,
    dbname: text,
    options: text,
    application_name: text,
    connect_timeout: seconds,
    keepalives: flag,
    keepalives_idle: seconds,
    target_session_attrs: oneOf("any", "read-write", "primary"),
    channel_binding: oneOf("disable", "prefer", "require"),
    require_auth: text.regex(
      /^(!?)(password|md5|gss|sspi|scram-sha-256|none)(, *\1(password|md5|gss|sspi|scram-sha-256|none))*$/,
      "must list methods such as scram-sha-256",
    ),
    gssencmode: oneOf("disable", "prefer"),
    sslmode: oneOf("disable", "allow", "prefer", "require", "no-verify", "verify-ca", "verify-full"),
    ssl: oneOf("true", "1", "false", "0", "disable", "allow", "prefer", "require", "no-verify", "verify-full"),
    sslaccept: oneOf("strict", "accept_invalid_certs"),
    sslnegotiation: oneOf("postgres", "direct"),
    sslrootcert: text,
    sslcert: text,
    sslkey: text,
    sslpassword: text,
    ssl_min_protocol_version: tlsVersion,
    ssl_max_protocol_version: tlsVersion,
    sslcrl: unsupported,
    sslcrldir: unsupported,
    sslidentity: unsupported,
    requirepeer: unsupported,
    hostaddr: unsupported,
    passfile: unsupported,
    service: unsupported,
  })
  .partial();

export type Parameters = z.output<typeof schema>;
type Name = keyof Parameters;

/** The driver reads the variables of the address and the password by itself. */
const variables: Partial<Record<Name, string>> = {
  sslmode: "PGSSLMODE",
  ssl: "PGSSL",
  sslrootcert: "PGSSLROOTCERT",
  sslcert: "PGSSLCERT",
  sslkey: "PGSSLKEY",
  sslcrl: "PGSSLCRL",
  sslcrldir: "PGSSLCRLDIR",
  sslnegotiation: "PGSSLNEGOTIATION",
  ssl_min_protocol_version: "PGSSLMINPROTOCOLVERSION",
  ssl_max_protocol_version: "PGSSLMAXPROTOCOLVERSION",
  gssencmode: "PGGSSENCMODE",
  channel_binding: "PGCHANNELBINDING",
  require_auth: "PGREQUIREAUTH",
  target_session_attrs: "PGTARGETSESSIONATTRS",
};

/** Tabwatch has its own schema, pools and timeouts, and prepares no statement. None of these bears on security. */
const ignored = new Set(
  `keepalives_interval keepalives_count tcp_user_timeout fallback_application_name client_encoding datestyle sslsni
  sslcompression load_balance_hosts pgbouncer schema currentschema connection_limit pool_timeout socket_timeout
  statement_cache_size max_connection_lifetime max_idle_connection_lifetime supa workaround uselibpqcompat pool
  pool_mode preparethreshold prepare max min idle_timeout max_lifetime max_pipeline keep_alive queue_timeout
  query_timeout cancel_timeout fetch_types`.split(/\s+/),
);

/** PostgreSQL's own settings, which some drivers take as parameters. An extension's has a dot. */
const isSetting = (name: string) =>
  /^(search_path|timezone|role|synchronous_commit|work_mem|jit|(statement|lock|idle_\w*session)_timeout|\w+\.\w+)$/.test(
    name,
  );

/** Its errors never repeat a value, which may be a secret. */
export function readParameters(query: string, env: Env) {
  const inUrl: Record<string, string> = {};
  const settings: Record<string, string> = {};
  for (const [typed, value] of new URLSearchParams(query)) {
    const name = typed.trim().toLowerCase();
    if (Object.hasOwn(schema.shape, name)) {
      if (value) inUrl[name] = name.endsWith("password") ? value : value.trim();
    } else if (isSetting(name)) {
      settings[name] = value;
    } else if (!ignored.has(name)) {
      // Before an @, it may be the rest of a password.
      const which = query.includes("@") ? "" : ` (${name.slice(0, 40)})`;
      throw new StartError(
        `DATABASE_URL has an unknown parameter${which}. Give a setting of PostgreSQL's as options=-c%20name%3Dvalue.`,
      );
    }
  }

  const sourceOf = (name: Name) => (name in inUrl ? `DATABASE_URL has ${name}, which` : (variables[name] ?? name));
  const refuse = (name: Name, rule: string) => new StartError(`${sourceOf(name)} ${rule}.`);
  const inEnv = Object.entries(variables).map(([name, variable]) => [name, env[variable]?.trim() || undefined]);
  const { data, error } = schema.safeParse({ ...Object.fromEntries(inEnv), ...inUrl });
  if (error) throw refuse(error.issues[0]?.path[0] as Name, error.issues[0]?.message ?? "");
  return { parameters: data, settings, refuse, isInUrl: (name: Name) => name in inUrl };
}

export type Given = ReturnType<typeof readParameters>;
