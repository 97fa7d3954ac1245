import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";

/** Hands each connection to the next target on loopback, as a balancer that knows no HTTP does. The list may change. */
export async function startTcpBalancer(targets: { host?: string; port: number }[]) {
  const sockets = new Set<Socket>();
  let turn = 0;
  const listener = createServer({ allowHalfOpen: true }, (near) => {
    const far = connect({ host: "127.0.0.1", ...targets[turn++ % targets.length], allowHalfOpen: true });
    const refuse = () => near.destroy();
    far.once("error", refuse).once("connect", () => far.off("error", refuse));
    for (const socket of [near, far]) sockets.add(socket.setNoDelay(true).on("error", () => {}));
    near.pipe(far).pipe(near);
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");

  return {
    url: `http://127.0.0.1:${(listener.address() as AddressInfo).port}`,
    /** Forgets its connections and tells neither end, as a NAT does. New ones work. */
    forget() {
      for (const socket of sockets) socket.unpipe();
    },
    [Symbol.dispose]() {
      listener.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
