import { afterEach, expect, test } from "bun:test";
import { ApiError, createClient, pages, UnreachableError, watch } from "./index.ts";

let server: Bun.Server<undefined>;
afterEach(() => server?.stop(true));

/** A server that gives the scripted answers in turn, or asks one function each time. */
function serve(answers, options = {}) {
  const requests = [];
  server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch(request) {
      const url = new URL(request.url);
      requests.push({ path: url.pathname + url.search, authorization: request.headers.get("authorization") });
      return Array.isArray(answers) ? answers.shift() : answers(url, request);
    },
  });
  return { requests, api: createClient({ url: server.url, key: "k", ...options }) };
}

const refusal = (status, code, headers) => Response.json({ error: { code, message: "why" } }, { status, headers });
const block = (seq) => `id: c${seq}\ndata: ${JSON.stringify({ seq, kind: "tab-state" })}\n\n`;
const stream = (body) => new Response(body, { headers: { "content-type": "text/event-stream" } });
const openStream = (text, cancel) => stream(new ReadableStream({ start: (out) => out.enqueue(text), cancel }));

test("an address and a key work as people paste them, and names stay in their place", async () => {
  const { requests } = serve([Response.json({})]);
  const api = createClient({ url: ` ${server.url}ops// `, key: " secret\r\n" });
  await api.listRoomTabs("a/b?", { limit: 2, after: undefined });
  expect(requests).toEqual([{ path: "/ops/api/rooms/a%2Fb%3F/tabs?limit=2", authorization: "Bearer secret" }]);
  expect(() => api.revokeToken("a", "..")).toThrow("cannot be a room or an id");
  expect(() => createClient({ url: "localhost:7420" })).toThrow("must start with http");
  expect(() => createClient({ url: server.url, key: "a\nb" })).toThrow("one line");
});

test("the server's errors are told from a proxy's, from silence and from cancelling", async () => {
  const never = new Promise(() => {});
  const { api } = serve([
    refusal(403, "forbidden"),
    refusal(503, "standby", { "retry-after": "1" }),
    new Response("Forbidden", { status: 403 }),
    new Response("<h1>Sign in to the network</h1>"),
    never,
  ]);
  const failure = (client, call) => client.listRooms({}, call).catch((error) => error);
  expect(await failure(api)).toMatchObject({ name: "ApiError", status: 403, code: "forbidden", transient: false });
  expect(await failure(api)).toMatchObject({ code: "standby", transient: true, retryAfterMs: 1000 });
  expect(await failure(api)).toBeInstanceOf(UnreachableError);
  expect(await failure(api)).toBeInstanceOf(UnreachableError);
  expect((await failure(createClient({ url: server.url, timeoutMs: 50 }))).message).toEndWith("no answer in time");
  expect(await failure(api, { signal: AbortSignal.abort("mine") })).toBe("mine");
});

test.each([
  ["runCommand", (api) => api.runCommand("a", { name: "save", id: "mine" }), { id: "mine", outcome: "pending" }],
  ["broadcast", (api) => api.broadcast({ room: "a", name: "save", id: "mine" }), { results: [{ outcome: "pending" }] }],
])("%s gives a refusal as such only if nothing can have run", async (_name, send, pending) => {
  const firsts = [refusal(503, "not-ready"), new Response("Bad gateway", { status: 502 }), Response.json(pending)];
  const { api } = serve(firsts.flatMap((first) => [first, refusal(401, "unauthorized")]));
  const failure = () => send(api).catch((error) => error);
  const interrupted = { name: "InterruptedError", id: "mine", cause: { status: 401 } };
  expect(await failure()).toMatchObject({ name: "ApiError", status: 401 });
  expect(await failure()).toMatchObject(interrupted);
  expect(await failure()).toMatchObject(interrupted);
});

test("pages follows next to the end", async () => {
  const { api, requests } = serve([
    Response.json({ rooms: [1], next: "n" }),
    Response.json({ rooms: [2], next: null }),
  ]);
  const all = await Array.fromAsync(pages((after) => api.listRooms({ after })));
  expect(all.flatMap(({ rooms }) => rooms)).toEqual([1, 2]);
  expect(requests[1].path).toBe("/api/rooms?after=n");
});

test("the feed resumes after a drain, a standby, a cut message and silence, until it is refused", async () => {
  const { api, requests } = serve([
    stream("id: c0\n\n"),
    refusal(503, "standby"),
    stream(`${block(1)}: keep-alive\n\n${block(2).slice(0, -5)}`),
    openStream(block(2)),
    refusal(401, "unauthorized"),
  ]);
  const seen = [];
  const reading = async () => {
    for await (const { event, cursor } of api.feed({ room: "a", last: 0 }, { silenceMs: 300 })) {
      seen.push([event.seq, cursor]);
    }
  };
  expect(await reading().catch((error) => error)).toBeInstanceOf(ApiError);
  expect(seen).toEqual([
    [1, "c1"],
    [2, "c2"],
  ]);
  expect(requests.map(({ path }) => path.replace("/api/events?room=a&", ""))).toEqual([
    "last=0",
    "after=c0",
    "after=c0",
    "after=c1",
    "after=c2",
  ]);
});

test.each(["break", "abort"])("%s ends the feed and closes its stream", async (how) => {
  const closed = Promise.withResolvers();
  const { api } = serve([openStream(block(1) + block(2), closed.resolve)]);
  const stop = new AbortController();
  const seen = [];
  for await (const { event } of api.feed({}, { signal: stop.signal })) {
    seen.push(event.seq);
    if (how === "break") break;
    stop.abort();
  }
  await closed.promise;
  expect(seen).toEqual([1]);
});

test("a watch keeps its last picture through an outage, and ends when it is refused", async () => {
  const snapshots = [Response.json(1), refusal(503, "standby"), Response.json(2), refusal(401, "unauthorized")];
  let streams = 0;
  const { api } = serve((url, request) => {
    if (url.pathname === "/api/rooms") return snapshots.shift();
    if (request.headers.get("accept") === "text/event-stream") return stream(block(++streams));
    return Response.json({ events: [], cursor: "c0", next: null });
  });
  const pictures = [];
  const watching = watch(api, {
    load: (signal) => api.listRooms({}, { signal }),
    filter: {},
    onPicture: (picture) => pictures.push(picture),
    signal: new AbortController().signal,
  });
  expect(await watching.catch((error) => error.status)).toBe(401);
  expect(pictures.find(({ outage }) => outage?.code === "standby").snapshot).toBe(1);
  expect(pictures.at(-1).snapshot).toBe(2);
  expect(pictures.at(-1).events[0].seq).toBe(1);
});
