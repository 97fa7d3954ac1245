// The frames that carry a token: a tab's hello, and its later renewals.
import { isWatchedOnly } from "@tabwatch/presence";
import { closeInvalidToken, closeRestarting, type Hello } from "@tabwatch/protocol";
import { TokenError } from "../auth/tokens.ts";
import type { Clock } from "../base/clock.ts";
import { DatabaseError } from "../db/failures.ts";
import type { TabSocket } from "./connection.ts";
import { hashIdentity, spareIdOf } from "./identity.ts";
import { overRate, restarting, type SocketTable } from "./sockets.ts";
import { TurnThrottle } from "./throttle.ts";

/** Checks the token, and recalls the room and these tabs in the same query as the token's revocations. */
async function verify(socket: TabSocket, token: string, tabs: string[]) {
  const { tokens, engine, room, origin } = socket;
  const grant = await tokens.verify(token, room, origin);
  if (await engine.recall({ room, tabs, grant })) throw new TokenError(closeInvalidToken, "token revoked");
  await tokens.requireSecret(grant);
  socket.trusted = !isWatchedOnly(grant);
  return grant;
}

export class Admission {
  readonly #throttle: TurnThrottle;

  constructor(
    clock: Clock,
    private readonly sockets: SocketTable,
  ) {
    this.#throttle = new TurnThrottle(clock, { gathers: true });
  }

  async hello(socket: TabSocket, frame: Hello) {
    if (!socket.helloTimer) return;
    this.sockets.saidHello(socket);
    await this.#throttle.pass();
    if (socket.forgotten) return;
    const { token, secret: _, ...hello } = frame;
    const spareId = spareIdOf(frame);
    const grant = await verify(socket, token, [hello.tab, spareId]);
    if (socket.forgotten) return;
    const { engine, transport, browser } = socket;
    if (!engine.ready) return this.sockets.close(socket, closeRestarting, restarting);
    const { room, tab, load, secretHash } = hashIdentity(socket.room, frame);
    const greeting = { socket: socket.id, transport, hello, grant, spareId, browser };
    const request = { room, tab, load, secretHash, arrival: hello, status: hello, browser, grant, greeting };
    const sender = { room, tab, load, secretHash, spareId };
    socket.sender = sender;
    const withinRate = engine.step((presence, now) => {
      const withinRate = presence.charge(sender, { requests: 1, frames: 0 }, now);
      // Even a hello that is refused shows that its page lives.
      presence.arrive(request, now);
      return withinRate;
    });
    if (withinRate === false && !socket.forgotten) this.sockets.dropOverLimit(socket, overRate);
  }

  async renew(socket: TabSocket, token: string) {
    // While the database is away a revocation cannot be ruled out. The tab sends its token again later.
    const grant = await verify(socket, token, []).catch((error) => {
      if (!(error instanceof DatabaseError)) throw error;
    });
    if (grant) socket.engine.step((presence, now) => presence.renew(socket.id, grant, now));
  }
}
