import { expect, test } from "bun:test";
import { Child } from "../../support/child.ts";
import { settingsFor } from "../../support/cli.ts";
import { blocksOf } from "../../support/packages.ts";
import { freePort } from "../../support/ports.ts";
import { RawTab } from "../../support/raw-tab.ts";
import { useSuite } from "../../support/suite.ts";

const suite = useSuite();
const guide = (await blocksOf("docs/guides/python.md", "python")).join("\n\n");

function python(code: string) {
  const env = { PATH: process.env.PATH, ...settingsFor(suite.server) };
  const child = new Child(["python3", "-u", "-c", `${guide}\n\n${code}`], env);
  return Object.assign(child, { [Symbol.asyncDispose]: () => child.kill() });
}

async function printed(code: string) {
  await using child = python(code);
  expect(await child.exited, child.output).toBe(0);
  return child.output.trim();
}

test("the guide's token admits a tab, and its command runs once however often it is sent", async () => {
  const { url, api } = suite.server;
  const room = encodeURIComponent("doc #1");
  const tab = await RawTab.join(url, room, await printed(`print(token_for("doc #1", "ada"))`));
  expect((await api.tab(room, tab.id)).user).toBe("ada");
  expect(await printed(`print([tab["id"] for tab in tabs_in("doc #1")])`)).toBe(`['${tab.id}']`);
  tab.onFrame = ({ t, id, args }) => {
    if (t === "offer") tab.send({ t: "accept", id });
    if (t === "go") tab.send({ t: "result", id, value: args * 2 });
  };
  tab.send({ t: "handlers", handlers: [{ name: "double" }], started: [] });

  const run = `print(run_command("doc #1", "once", "double", 21)["value"])`;
  expect(await printed(`${run}\n${run}`)).toBe("42\n42");
  expect(tab.frames.filter(({ t }) => t === "go")).toHaveLength(1);
  tab.crash();
});

test("the guide's command waits for a server that is away", async () => {
  await suite.server.stop();
  await using child = python(`
sleep = time.sleep
time.sleep = lambda seconds: (print("waiting"), sleep(seconds))
print(run_command("empty", "later", "ping")["reason"])`);
  await child.until("a retry", () => child.output.includes("waiting"));
  await suite.server.restart();
  await child.exited;
  expect(child.output).toEndWith("no-tab\n");
});

test("the guide's receiver takes a real delivery, and refuses a wrong signature", async () => {
  const { api } = suite.server;
  const port = freePort();
  const url = `http://127.0.0.1:${port}`;
  const { secret } = await api.json("POST", "/api/webhooks", { url, kinds: ["policy-changed"] });
  await using receiver = python(`
from http.server import BaseHTTPRequestHandler, HTTPServer
class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        try:
            print("got", verified_event("${secret}", self.headers, self.rfile.read(int(self.headers["content-length"])))["room"])
            self.send_response(204)
        except ValueError:
            self.send_response(401)
        self.end_headers()
HTTPServer(("127.0.0.1", ${port}), Handler).serve_forever()`);
  await api.json("PATCH", "/api/rooms/lobby", { failoverMs: 1 });
  await receiver.until("the event", () => receiver.output.includes("got lobby"));

  const now = `${Math.floor(Date.now() / 1000)}`;
  const headers = { "webhook-id": "1", "webhook-timestamp": now, "webhook-signature": "v1,AAAA" };
  expect((await fetch(url, { method: "POST", headers, body: `{"room": "x"}` })).status).toBe(401);
});
