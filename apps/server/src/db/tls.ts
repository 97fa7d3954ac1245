// How a connection is secured. It follows libpq, and is stricter where libpq would drop a check without a word.
import { createPrivateKey, X509Certificate } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { type ConnectionOptions, getCACertificates } from "node:tls";
import type { Env } from "@tabwatch/api/data-dir";
import { absolutePath } from "@tabwatch/api/data-dir";
import { StartError } from "../base/start-error.ts";
import type { Given } from "./parameters.ts";

/** The driver's `ssl`. Its `prefer` checks nothing, and goes on in plain text if the server offers no TLS. */
export type Tls = ConnectionOptions | "prefer" | false;

const modeOfSsl = { true: "verify-full", 1: "verify-full", false: "disable", 0: "disable" } as const;
const fileNames = { sslrootcert: "root.crt", sslcert: "postgresql.crt", sslkey: "postgresql.key" };
type FileName = keyof typeof fileNames;

const inHome = (name: string, env: Env) => join(env.HOME || homedir(), ".postgresql", name);

function modeOf({ parameters, isInUrl, refuse }: Given) {
  const { sslmode, ssl, sslaccept, sslrootcert, sslnegotiation } = parameters;
  const bySsl = ssl && (modeOfSsl[ssl as "true"] ?? ssl);
  const mode = isInUrl("ssl") && !isInUrl("sslmode") ? bySsl : (sslmode ?? bySsl);
  const strict = sslaccept === "strict" ? "sslaccept" : sslrootcert === "system" ? "sslrootcert" : null;
  if (mode === "disable") {
    if (strict && isInUrl(strict)) throw refuse(strict, "asks for a check that sslmode=disable rules out");
    return mode;
  }
  // Anyone can get a certificate from a public authority, so only the name in it proves anything.
  if (strict) return "verify-full";
  const asksForTls = isInUrl("sslrootcert") || isInUrl("sslcert") || sslnegotiation === "direct";
  return mode ?? (asksForTls ? "require" : "prefer");
}

/** The file that is named, or else the one in `~/.postgresql` if it is there. */
function readPem(name: FileName, { parameters, refuse }: Given, env: Env) {
  const named = parameters[name];
  const path = named ? absolutePath(named, env) : inHome(fileNames[name], env);
  if (!named && !existsSync(path)) return undefined;
  let pem: string;
  try {
    pem = readFileSync(path, "utf8");
  } catch (error) {
    throw refuse(name, `names a file that cannot be read (${path}: ${(error as NodeJS.ErrnoException).code})`);
  }
  if (!pem.includes("-----BEGIN")) throw refuse(name, `names a file that is not in PEM format (${path})`);
  return pem;
}

function clientIdentity(given: Given, env: Env) {
  const cert = readPem("sslcert", given, env);
  if (!cert) return {};
  const pem = readPem("sslkey", given, env);
  if (!pem) throw given.refuse("sslcert", "needs sslkey. The server's certificate goes in sslrootcert");
  try {
    const key = createPrivateKey({ key: pem, passphrase: given.parameters.sslpassword });
    if (new X509Certificate(cert).checkPrivateKey(key))
      return { cert, key: key.export({ type: "pkcs8", format: "pem" }) };
  } catch {
    throw given.refuse("sslkey", "must name a private key, with sslpassword if it is encrypted");
  }
  throw given.refuse("sslkey", "is not the key of sslcert");
}

/** What to try first, and what to try if the server turns that down. */
export function readTls(given: Given, env: Env): [Tls, Tls?] {
  const mode = modeOf(given);
  if (mode === "disable") return [false];
  const { parameters } = given;
  const optional = mode === "prefer" || mode === "allow";
  // In Prisma's URLs, which alone have `sslaccept`, `sslcert` is the server's.
  const prisma = parameters.sslaccept && parameters.sslcert && !parameters.sslkey && !parameters.sslrootcert;

  function roots() {
    if (prisma) return readPem("sslcert", given, env);
    if (parameters.sslrootcert === "system")
      return [...new Set([...getCACertificates("system"), ...getCACertificates()])];
    // The file in the home folder may be for another server, and libpq would then go on with no TLS at all.
    if (mode === "no-verify" || (optional && !parameters.sslrootcert)) return undefined;
    return readPem("sslrootcert", given, env);
  }

  const ca = roots();
  if (ca && existsSync(inHome("root.crl", env)))
    throw new StartError(`${inHome("root.crl", env)} lists revoked certificates, which Tabwatch cannot check.`);
  const { ssl_min_protocol_version: minVersion, ssl_max_protocol_version: maxVersion } = parameters;
  const own = {
    ...(ca && { ca }),
    ...(!prisma && clientIdentity(given, env)),
    ...(minVersion && { minVersion }),
    ...(maxVersion && { maxVersion }),
  };
  const tls: ConnectionOptions = {
    ...own,
    rejectUnauthorized: !!ca || mode.startsWith("verify"),
    ...(ca && mode !== "verify-full" && { checkServerIdentity: () => undefined }),
  };
  if (mode === "allow") return [false, tls];
  if (mode === "prefer") return [Object.keys(own).length > 0 ? tls : "prefer", false];
  return [tls];
}
