import type { Identity } from "@tabwatch/protocol";
import { identityHeader, refusalHeader } from "@tabwatch/protocol/constants";
import { retryDelayMs } from "../base/backoff.ts";
import { sleep } from "../base/builtins.ts";
import { failure } from "../base/errors.ts";

type Uploader = { url: string; identity: Identity; signal: AbortSignal };

/** Tries until the server has it or refuses it, or the load ends. */
export async function upload({ url, identity, signal }: Uploader, id: string, body: Blob) {
  for (let failures = 0; !signal.aborted; failures++) {
    const headers = { [identityHeader]: `${identity.tab} ${identity.load} ${identity.secret}` };
    const address = `${url}/commands/${encodeURIComponent(id)}/upload`;
    const answer = await fetch(address, { method: "POST", headers, body, signal }).catch(() => {});
    if (answer?.ok) return;
    // A proxy's own limit on bodies will not go away either.
    if (answer?.headers.has(refusalHeader) || answer?.status === 413) {
      throw failure("upload-refused", `The upload of its result was refused with HTTP ${answer.status}.`);
    }
    await sleep(retryDelayMs(failures));
  }
}
