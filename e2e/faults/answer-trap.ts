import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";
import { until } from "../support/wait.ts";

type Loss = "reset" | "silence";

/** A relay to PostgreSQL that can let a tab's event be committed, and lose the answer that says so. */
export async function startAnswerTrap(targetPort: number) {
  let armed: Loss | null = null;
  let sprung = 0;

  const listener = createServer({ noDelay: true }, (near) => {
    const far = connect({ host: "127.0.0.1", port: targetPort, noDelay: true });
    let loss: Loss | null = null;
    near.on("data", (bytes) => {
      if (armed && bytes.includes('"kind":"app-event"')) [loss, armed] = [armed, null];
      far.write(bytes);
    });
    far.on("data", (bytes) => {
      if (!loss) return void near.write(bytes);
      // The statement's own tag, which PostgreSQL sends along with the end of its transaction.
      // It counts no row when the batch is being sent again.
      if (!bytes.includes("SELECT 1\0") && !bytes.includes("SELECT 0\0")) return;
      sprung++;
      if (loss === "reset") near.resetAndDestroy();
    });
    near.on("error", () => {}).on("close", () => far.end());
    far.on("error", () => {}).on("close", () => near.end());
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");

  return {
    port: (listener.address() as AddressInfo).port,
    /** Resolves once an answer has been lost. */
    async loseNextAnswer(loss: Loss) {
      const before = sprung;
      armed = loss;
      await until("a commit whose answer to lose", () => sprung > before);
    },
    [Symbol.dispose]: () => void listener.close(),
  };
}
