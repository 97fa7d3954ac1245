// Turns DATABASE_URL into what the driver takes. Left to itself, it sends the server any parameter that it does not know.

import type { Env } from "@tabwatch/api/data-dir";
import postgres from "postgres";
import { StartError } from "../base/start-error.ts";
import { readParameters } from "./parameters.ts";
import { readTls } from "./tls.ts";

export type ConnectionSettings = ReturnType<typeof readConnection>;

/** Throws a StartError that names what cannot be used. */
export function readConnection(url: string, env: Env) {
  const [, base = "", query = ""] = /^([^?]*)\??(.*)$/s.exec(url) ?? [];
  const given = readParameters(query, env);
  const { parameters } = given;
  // Given a `host`, the driver would forget the port that follows the URL's own.
  if (parameters.host) parameters.port ??= /^\w+:\/\/[^/]*:(\d+)(?:\/|$)/.exec(base)?.[1];
  const passedOn = (["host", "port", "user", "password", "dbname"] as const).flatMap((name) =>
    parameters[name] ? [[name, parameters[name]]] : [],
  );
  const address = `${base}?${new URLSearchParams(passedOn)}`;
  const options = {
    channel_binding: parameters.channel_binding,
    require_auth: parameters.require_auth,
    target_session_attrs: parameters.target_session_attrs as "primary" | undefined,
    sslnegotiation: parameters.sslnegotiation === "direct" ? ("direct" as const) : undefined,
    connect_timeout: parameters.connect_timeout,
    keep_alive: parameters.keepalives === false ? 0 : parameters.keepalives_idle || undefined,
    connection: {
      ...given.settings,
      ...(parameters.options && { options: parameters.options }),
      application_name: parameters.application_name ?? "tabwatch",
      DateStyle: "ISO, MDY",
    },
  };

  let target: postgres.ParsedOptions;
  try {
    // This connects to nothing.
    target = postgres(address, options).options;
  } catch (error) {
    throw new StartError(`DATABASE_URL cannot be used: ${(error as Error).message}.`);
  }
  // The first that answers may be a replica.
  if (target.host.length > 1) options.target_session_attrs ??= "primary";
  // PostgreSQL offers no TLS on a Unix socket.
  const [tls, otherTls] = target.path ? ([false] as const) : readTls(given, env);
  return { address, options, tls, otherTls };
}
