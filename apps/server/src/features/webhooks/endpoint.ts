import { createHmac, randomBytes } from "node:crypto";
import type { LookupAddress } from "node:dns";
import http from "node:http";
import https from "node:https";
import { unescape as decode } from "node:querystring";
import { webhookTimeoutMs, withTimeout } from "@tabwatch/protocol";
import { version } from "../../../../../package.json";
import { allowedAddresses, type Reach, type Resolver } from "./destination.ts";

const secretPrefix = "whsec_";
export const newSigningSecret = () => secretPrefix + randomBytes(32).toString("base64");

/** Why a message was not taken, and what its receiver asked for. */
export type Failure = { error: string; gone?: boolean; retryAfter?: string };

function explain(error: Error & { code?: string }): string {
  if (error instanceof AggregateError) return error.errors.map(explain).join("; ");
  return error.message || error.code || error.name;
}

/** Sends signed messages to one URL. It uses `node:http`, since `fetch` cannot be told which addresses to connect to. */
export class Endpoint {
  readonly #url: URL;
  readonly #key: Buffer;
  readonly #auth: string | undefined;
  readonly #client;
  readonly #agent;
  #rejectSend = (_why: Error) => {};

  constructor(
    { url, secret }: { url: string; secret: string },
    private readonly reach: Reach,
    private readonly resolve?: Resolver,
  ) {
    this.#url = new URL(url);
    const { username, password, protocol } = this.#url;
    this.#auth = username || password ? `${decode(username)}:${decode(password)}` : undefined;
    this.#url.username = this.#url.password = "";
    this.#key = Buffer.from(secret.slice(secretPrefix.length), "base64");
    this.#client = protocol === "https:" ? https : http;
    this.#agent = new this.#client.Agent({ keepAlive: true });
  }

  /** Resolves to null once the receiver has taken the message, and otherwise to why it has not. */
  async send(id: string, body: string): Promise<Failure | null> {
    try {
      const { statusCode: status = 0, headers } = await withTimeout(
        this.#lookUpAndPost(id, body),
        webhookTimeoutMs,
        () => {
          throw new Error(`no answer within ${webhookTimeoutMs / 1000} s`);
        },
      );
      if (status >= 200 && status < 300) return null;
      const error = `HTTP ${status}${status >= 300 && status < 400 ? ", and redirects are not followed" : ""}`;
      return { error, gone: status === 410, retryAfter: headers["retry-after"] };
    } catch (error) {
      this.abort();
      return { error: explain(error as Error) };
    }
  }

  /** Also ends a `send` under way. */
  abort() {
    this.#rejectSend(new Error("the delivery was stopped"));
    this.#agent.destroy();
  }

  /** After `abort`, a look-up that answers late starts no request. */
  async #lookUpAndPost(id: string, body: string) {
    const aborted = Promise.withResolvers<never>();
    this.#rejectSend = aborted.reject;
    const addresses = await Promise.race([allowedAddresses(this.#url, this.reach, this.resolve), aborted.promise]);
    return Promise.race([this.#post(addresses, id, body), aborted.promise]);
  }

  #post(addresses: LookupAddress[], id: string, body: string) {
    const timestamp = Math.floor(Date.now() / 1000);
    const signature = createHmac("sha256", this.#key).update(`${id}.${timestamp}.${body}`).digest("base64");
    return new Promise<http.IncomingMessage>((resolve, reject) => {
      const request = this.#client.request(this.#url, {
        method: "POST",
        agent: this.#agent,
        auth: this.#auth,
        lookup: (_name, _options, found) => found(null, addresses),
        headers: {
          "content-type": "application/json",
          "user-agent": `tabwatch/${version}`,
          "webhook-id": id,
          "webhook-timestamp": timestamp,
          "webhook-signature": `v1,${signature}`,
        },
      });
      request.on("error", reject);
      request.on("response", (response) => {
        request.off("close", onClose);
        response.resume();
        // Only the status counts. A body that did not come with it may never end, so it costs the connection.
        setImmediate(() => {
          if (!response.complete) response.destroy();
          resolve(response);
        });
      });
      const onClose = () => reject(new Error("the connection closed with no answer"));
      request.on("close", onClose);
      request.end(body);
    });
  }
}
