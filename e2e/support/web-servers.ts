// Real nginx and Caddy as the web server of somebody's app, with the files of deploy/ included as they are.
import { chmodSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Api } from "./api.ts";
import { Child } from "./child.ts";
import { freePort } from "./ports.ts";
import { Replica } from "./replica.ts";
import { ADMIN_KEY } from "./server.ts";
import { type PageOptions, startSite } from "./site.ts";

const DEPLOY = join(import.meta.dirname, "../../deploy");
/** Not the host of the app, since cookies ignore ports. */
const dashboardHost = "127.0.0.1";

/** `app` and `replicas` are host:port. `pem` is the path of a key with its certificate. */
type Layout = { folder: string; port: number; dashboardPort: number; app: string; replicas: string[]; pem?: string };

function nginx({ folder, port, dashboardPort, app, replicas, pem }: Layout) {
  const tls = pem ? `ssl http2; ssl_certificate ${pem}; ssl_certificate_key ${pem}` : "";
  const config = join(folder, "nginx.conf");
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
  writeFileSync(
    config,
    `daemon off; pid ${folder}/pid; error_log stderr warn; events {}
    http {
      access_log off;
      ${temporary.map((kind) => `${kind}_temp_path ${folder}/${kind};`).join(" ")}
      upstream tabwatch { ${replicas.map((replica) => `server ${replica} max_fails=0;`).join(" ")} }
      server { listen 127.0.0.1:${dashboardPort} ${tls}; include ${DEPLOY}/nginx-dashboard.conf; }
      server {
        listen 127.0.0.1:${port} ${tls};
        include ${DEPLOY}/nginx.conf;
        # What apps often have, and what must not reach Tabwatch's requests.
        gzip on; gzip_types *;
        proxy_intercept_errors on; error_page 401 404 413 /;
        location ~ \\.(js|css)$ { proxy_pass http://${app}; }
        location / { proxy_pass http://${app}; }
      }
    }`,
  );
  const command = ["nginx", "-c", config];
  return { command, reload: [...command, "-s", "reload"], env: {} };
}

/** Debian's is 2.6, which has no `stream_close_delay`. */
export const isOldCaddy = () => /^v?2\.6\./.test(Bun.spawnSync(["caddy", "version"]).stdout.toString());

function caddy({ folder, port, dashboardPort, app, replicas, pem }: Layout) {
  const site = (host: string) => `${pem ? "https" : "http"}://${host} {
      bind 127.0.0.1
      ${pem ? `tls ${pem} ${pem}` : ""}`;
  const config = join(folder, "Caddyfile");
  writeFileSync(
    config,
    `{
      admin unix/${folder}/admin
      auto_https off
    }
    ${site(`${dashboardHost}:${dashboardPort}`)}
      import ${DEPLOY}/Caddyfile.dashboard
    }
    ${site(`localhost:${port}`)}
      import ${DEPLOY}/Caddyfile
      encode gzip
      handle {
        reverse_proxy ${app}
      }
    }`,
  );
  return {
    command: ["caddy", "run", "--config", config],
    reload: ["caddy", "reload", "--force", "--config", config],
    env: { HOME: folder, TABWATCH_REPLICAS: replicas.join(" "), ...(isOldCaddy() && { TABWATCH_CLOSE_DELAY: "" }) },
  };
}

const webServers = { nginx, caddy };
export type WebServerName = keyof typeof webServers;
export const webServerNames = Object.keys(webServers) as WebServerName[];

/** An app at `origin`, and a writer and its forwarding standby under `origin/tabwatch`, with their dashboard at `dashboardUrl`. */
export async function startSharedOrigin(name: WebServerName, databaseUrl: string, pem?: string) {
  await using parts = new AsyncDisposableStack();
  const [port, dashboardPort] = [freePort(), freePort()];
  const scheme = pem ? "https" : "http";
  const [origin, dashboardUrl] = [`${scheme}://localhost:${port}`, `${scheme}://${dashboardHost}:${dashboardPort}`];
  const url = `${origin}/tabwatch`;

  const startReplica = () =>
    parts.use(new Replica(databaseUrl, { TABWATCH_PUBLIC_URL: url, TABWATCH_DASHBOARD_URL: dashboardUrl }));
  const writer = await startReplica().untilHealth("ready");
  const standby = await startReplica().untilHealth("standby");
  const site = parts.use(startSite());
  site.route("/", () => new Response("The app"));

  const folder = mkdtempSync(join(tmpdir(), "tabwatch-web-server-"));
  parts.defer(() => rmSync(folder, { recursive: true, force: true }));
  // Started by root, nginx works as nobody.
  chmodSync(folder, 0o755);
  if (pem) writeFileSync(join(folder, "tls.pem"), pem, { mode: 0o600 });
  const { command, reload, env } = webServers[name]({
    folder,
    port,
    dashboardPort,
    app: `127.0.0.1:${new URL(site.origin).port}`,
    replicas: [writer, standby].map((replica) => `127.0.0.1:${replica.port}`),
    pem: pem && join(folder, "tls.pem"),
  });
  // Debian keeps nginx off an ordinary user's PATH.
  const environment = { PATH: `${process.env.PATH}:/usr/sbin`, ...env };
  const child = parts.adopt(new Child(command, environment), (child) => child.kill());
  const answers = () =>
    fetch(`${url}/api/health/live`, { tls: { ca: pem } }).then(
      ({ ok }) => ok,
      () => false,
    );
  await child.until(`${name} to listen`, answers);

  const kept = parts.move();
  return {
    origin,
    url,
    dashboardUrl,
    /** The API through the web server, as the admin. */
    api: new Api(url, ADMIN_KEY),
    writer,
    process: child,
    /** The app's pages, at the shared origin. */
    site: { ...site, origin, page: (options?: PageOptions) => site.page(options).replace(site.origin, origin) },
    /** Has the web server read its configuration again, and gives the exit code. */
    reload: () => new Child(reload, environment).exited,
    [Symbol.asyncDispose]: () => kept.disposeAsync(),
  };
}
