import { createHmac, randomBytes } from "node:crypto";
import type { LookupAddress } from "node:dns";
import http from "node:http";
import https from "node:https";
import { unescape as decode } from "node:querystring";
import { webhookTimeoutMs } from "@tabwatch/protocol";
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
  #giveUp = (_why: Error) => {};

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
    const late = Promise.withResolvers<never>();
    this.#giveUp = late.reject;
    const timer = setTimeout(
      () => late.reject(new Error(`no answer within ${webhookTimeoutMs / 1000} s`)),
      webhookTimeoutMs,
    );
    try {
      const addresses = await Promise.race([allowedAddresses(this.#url, this.reach, this.resolve), late.promise]);
      const { statusCode: status = 0, headers } = await Promise.race([this.#post(addresses, id, body), late.promise]);
      if (status >= 200 && status < 300) return null;
      const error = `HTTP ${status}${status >= 300 && status < 400 ? ", and redirects are not followed" : ""}`;
      return { error, gone: status === 410, retryAfter: headers["retry-after"] };
    } catch (error) {
      this.hangUp();
      return { error: explain(error as Error) };
    } finally {
      clearTimeout(timer);
    }
  }

  /** Also ends a `send` under way. */
  hangUp() {
    this.#giveUp(new Error("the delivery was stopped"));
    this.#agent.destroy();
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
        request.off("close", hungUp);
        response.resume();
        // Only the status counts. A body that did not come with it may never end, so it costs the connection.
        setImmediate(() => {
          if (!response.complete) response.destroy();
          resolve(response);
        });
      });
      const hungUp = () => reject(new Error("the connection closed with no answer"));
      request.on("close", hungUp);
      request.end(body);
    });
  }
}
