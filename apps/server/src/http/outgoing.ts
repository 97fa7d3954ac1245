// Bun would buffer a whole answer for each reader that does not read, so a large one is counted and handed over in parts.
import { maxOutgoingBytes, smallBodyBytes } from "@tabwatch/protocol";
import type { Context } from "hono";
import { overLimit } from "../base/api-error.ts";

type Bytes = Uint8Array<ArrayBuffer>;

/** Each kind has `maxOutgoingBytes` to itself, so that slow downloads cannot crowd out the dashboard. */
const held = { blob: 0, json: 0 };

/** The body for `size` bytes, which are read only if there is room. The answer to a change is never refused. */
export async function outgoing(
  request: Request,
  kind: keyof typeof held,
  size: number,
  read: () => Bytes | Promise<Bytes>,
) {
  const { method, signal } = request;
  if (size <= smallBodyBytes || (method !== "GET" && method !== "HEAD")) return read();
  if (held[kind] + size > maxOutgoingBytes) throw overLimit("maxOutgoingBytes", maxOutgoingBytes);

  held[kind] += size;
  using counted = new DisposableStack();
  counted.defer(() => {
    held[kind] -= size;
  });
  let rest = await read();
  if (method === "HEAD" || signal.aborted) return rest;

  const untilTaken = counted.move();
  signal.addEventListener("abort", () => untilTaken.dispose());
  return new ReadableStream<Bytes>({
    pull(stream) {
      stream.enqueue(rest.subarray(0, smallBodyBytes));
      rest = rest.subarray(smallBodyBytes);
      if (rest.length > 0) return;
      stream.close();
      untilTaken.dispose();
    },
  });
}

export async function answerJson(c: Context, value: unknown) {
  const json = Buffer.from(JSON.stringify(value));
  c.header("content-type", "application/json");
  return c.body(await outgoing(c.req.raw, "json", json.length, () => json));
}
