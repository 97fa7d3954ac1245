import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Child } from "../support/child.ts";
import { freePort } from "../support/ports.ts";

export type Haproxy = Awaited<ReturnType<typeof startHaproxy>>;

/** HAProxy in HTTP mode, in front of a port on loopback. */
export async function startHaproxy(targetPort: number) {
  const url = `http://127.0.0.1:${freePort()}`;
  const folder = await mkdtemp(join(tmpdir(), "tabwatch-haproxy-"));
  const config = join(folder, "haproxy.cfg");
  await Bun.write(
    config,
    `global
  maxconn 50
listen tabwatch
  mode http
  timeout connect 5s
  timeout client 60s
  timeout server 60s
  bind ${new URL(url).host}
  server tabwatch 127.0.0.1:${targetPort}
`,
  );
  const child = new Child(["haproxy", "-db", "-f", config]);
  await child.until("HAProxy to answer", () => fetch(`${url}/api/health/ready`).catch(() => false));
  await rm(folder, { recursive: true });
  return { url, kill: () => child.kill(), [Symbol.asyncDispose]: () => child.kill() };
}
