import type { EventView } from "@tabwatch/protocol";
import { streamKeepAliveMs } from "@tabwatch/protocol/constants";
import { createParser } from "eventsource-parser";
import { UnreachableError } from "./errors.ts";
import type { FeedQuery } from "./queries.ts";
import { type RetryOptions, retryDelayMs, sleep } from "./retry.ts";
import { route } from "./routes.ts";
import type { Transport } from "./transport.ts";

/** Pass `cursor` as `after` to go on from just past `event`. */
export type FeedItem = { event: EventView; cursor: string };

export type FeedOptions = RetryOptions & {
  /** Called each time that a stream opens. */
  onOpen?: () => void;
  /** Called whenever the stream delivers anything, even a keep-alive. */
  onHeard?: () => void;
  /** A stream that is silent for this long is replaced. The default allows two missed keep-alives. */
  silenceMs?: number;
};

/** A block without an event only moves the cursor. */
type Block = { cursor: string; event?: EventView };

async function* readStream(transport: Transport, query: FeedQuery, options: FeedOptions): AsyncGenerator<Block> {
  const connection = new AbortController();
  const signal = options.signal ? AbortSignal.any([options.signal, connection.signal]) : connection.signal;
  // Only waiting for the server counts as silence: a slow reader is no fault of the stream.
  const within = <Result>(ms: number, waiting: Promise<Result>) => {
    const timer = setTimeout(() => connection.abort(), ms);
    return waiting.finally(() => clearTimeout(timer));
  };

  const blocks: Block[] = [];
  const parser = createParser({
    onId: (cursor) => blocks.push({ cursor }),
    onEvent: ({ id, data }) => id && blocks.splice(-1, 1, { cursor: id, event: JSON.parse(data) }),
  });

  try {
    const opening = transport.open(route("GET events", []), { query, accept: "text/event-stream", signal });
    const { body } = await within(transport.timeoutMs, opening);
    if (!body) return;
    options.onOpen?.();
    const reader = body.getReader();
    const decoder = new TextDecoder();
    for (;;) {
      const { done, value } = await within(options.silenceMs ?? 2.5 * streamKeepAliveMs, reader.read());
      if (done) return;
      options.onHeard?.();
      parser.feed(decoder.decode(value, { stream: true }));
      yield* blocks.splice(0);
    }
  } catch (error) {
    throw transport.explain(error, connection.signal.aborted);
  } finally {
    connection.abort();
  }
}

export async function* feed(
  transport: Transport,
  query: FeedQuery,
  options: FeedOptions,
): AsyncGenerator<FeedItem, void> {
  const { signal, onRetry } = options;
  let position = query;
  for (let failures = 0; !signal?.aborted; failures++) {
    try {
      for await (const { cursor, event } of readStream(transport, position, options)) {
        if (signal?.aborted) return;
        failures = 0;
        position = { ...query, last: undefined, after: cursor };
        if (event) yield { event, cursor };
      }
      throw new UnreachableError(transport.base, "the stream ended");
    } catch (thrown) {
      if (signal?.aborted) return;
      const error = transport.explain(thrown);
      if (!error.transient) throw error;
      onRetry?.(error);
    }
    await sleep(retryDelayMs(failures), signal);
  }
}
