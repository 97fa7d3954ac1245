// Takes in a request's body, within bounds on its size, its pace and the memory that all bodies hold together.
import { bodyMs, type LimitName, leastBodyBytesPerSecond, maxIncomingBytes, smallBodyBytes } from "@tabwatch/protocol";
import { ApiError, overLimitError } from "../base/api-error.ts";

export type BodyLimit = { name: LimitName; bytes: number };

/**
 * The bytes that one server's request bodies hold, by kind. Each kind has `maxIncomingBytes` to itself, so that callers
 * with no key cannot crowd out those with one, or uploads.
 */
export const noIncomingBytes = () => ({ keyless: 0, keyed: 0, upload: 0 });
type IncomingBytes = ReturnType<typeof noIncomingBytes>;

export class IncomingBody {
  readonly #declared: number;
  #reserved = 0;
  #bytes?: Promise<Buffer<ArrayBuffer>>;

  constructor(
    private readonly request: Request,
    private readonly limit: BodyLimit,
    private readonly held: IncomingBytes,
    private readonly kind: keyof IncomingBytes,
  ) {
    this.#declared = Number(request.headers.get("content-length"));
    this.#requireWithinLimit(this.#declared);
  }

  /** Nothing is read, or counted, until this is called. */
  bytes() {
    this.#bytes ??= this.#read();
    return this.#bytes;
  }

  async text() {
    return new TextDecoder().decode(await this.bytes());
  }

  [Symbol.dispose]() {
    this.held[this.kind] -= this.#reserved;
  }

  #requireWithinLimit(size: number) {
    const { name, bytes } = this.limit;
    if (size > bytes) throw new ApiError(413, "too-large", `The body is over the limit ${name} (${bytes}).`, name);
  }

  #reserve(size: number) {
    if (size <= Math.max(smallBodyBytes, this.#reserved)) return;
    const total = this.held[this.kind] + size - this.#reserved;
    if (total > maxIncomingBytes) throw overLimitError("maxIncomingBytes", maxIncomingBytes);
    this.held[this.kind] = total;
    this.#reserved = size;
  }

  async #read() {
    this.#reserve(this.#declared);
    const reader = this.request.body?.getReader();
    const chunks: Uint8Array[] = [];
    let size = 0;
    const late = Promise.withResolvers<never>();
    let paidFor = 0;
    const check = () => {
      if (size === paidFor) {
        return late.reject(new ApiError(408, "too-slow", `The body is over the limit bodyMs (${bodyMs}).`, "bodyMs"));
      }
      timer = setTimeout(check, (1000 * (size - paidFor)) / leastBodyBytesPerSecond);
      paidFor = size;
    };
    let timer = setTimeout(check, bodyMs);
    const readAll = async () => {
      const next = () =>
        reader?.read().catch(() => {
          throw new ApiError(400, "bad-request", "The body was cut off.");
        });
      for (let chunk = await next(); chunk?.value; chunk = await next()) {
        size += chunk.value.length;
        this.#requireWithinLimit(size);
        this.#reserve(size);
        chunks.push(chunk.value);
      }
    };
    try {
      await Promise.race([readAll(), late.promise]);
      return Buffer.concat(chunks);
    } finally {
      clearTimeout(timer);
      reader?.releaseLock();
    }
  }
}
