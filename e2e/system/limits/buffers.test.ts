import { expect, test } from "bun:test";
import { maxQueuedEmits } from "@tabwatch/protocol";
import { createRequests } from "../../../packages/client/src/page/requests.ts";

test("maxQueuedEmits: a page's next event is refused", async () => {
  const requests = createRequests(() => {});
  for (let n = 0; n < maxQueuedEmits; n++) void requests.ask({ t: "emit" });
  await expect(requests.ask({ t: "emit" })).rejects.toThrow("the limit maxQueuedEmits");
});
