import { afterEach, expect, setSystemTime, test } from "bun:test";
import { createClient, watch } from "./index.ts";

afterEach(() => setSystemTime());

/** Watches a server whose one stream stays silent, and whose reads and stream can each be broken. */
function watchQuietServer() {
  const stop = new AbortController();
  const faults = { reads: false, stream: false };
  let endStream: () => void;
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch(request) {
      const streams = request.headers.get("accept") === "text/event-stream";
      if (streams ? faults.stream : faults.reads) return new Response("Bad gateway", { status: 502 });
      if (!streams) return Response.json({ events: [], cursor: "c0", next: null });
      const start = (out) => {
        out.enqueue("id: c0\n\n");
        endStream = () => out.close();
      };
      return new Response(new ReadableStream({ start }), { headers: { "content-type": "text/event-stream" } });
    },
  });
  const api = createClient({ url: server.url, key: "k" });
  const pictures = [];
  const load = (signal) => api.listRooms({}, { signal });
  watch(api, { load, filter: {}, onPicture: (picture) => pictures.push(picture), signal: stop.signal });

  async function until(holds) {
    while (!(endStream && pictures.length > 0 && holds(pictures.at(-1)))) await Bun.sleep(10);
    return pictures.at(-1);
  }
  return {
    faults,
    pictures,
    until,
    /** The stream's opening makes it read a second time. */
    untilSettled: () => until(() => new Set(pictures.map(({ snapshot }) => snapshot).filter(Boolean)).size > 1),
    breakStream() {
      faults.stream = true;
      endStream();
    },
    [Symbol.dispose]() {
      stop.abort();
      server.stop(true);
    },
  };
}

const start = Date.UTC(2030, 0, 1);
const anHourOn = start + 3_600_000;

test("after a sleep, a picture is doubted before any read fails, and keeps its age", async () => {
  setSystemTime(start);
  using watched = watchQuietServer();
  await watched.untilSettled();
  watched.faults.reads = true;
  setSystemTime(anHourOn);
  expect((await watched.until(({ outage }) => outage?.message.includes("502"))).asOf).toBe(start);
  expect(watched.pictures.find(({ outage }) => outage).outage.message).toContain("asleep");

  watched.faults.reads = false;
  expect((await watched.until(({ outage }) => !outage)).asOf).toBe(anHourOn);
});

test("a picture whose stream hung is as old as the stream's last word, however fresh its snapshot", async () => {
  setSystemTime(start);
  using watched = watchQuietServer();
  await watched.untilSettled();
  setSystemTime(anHourOn);
  await watched.until(({ asOf }) => asOf === anHourOn);
  watched.breakStream();
  expect((await watched.until(({ outage }) => outage)).asOf).toBe(start);
});
