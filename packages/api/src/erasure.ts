import { pendingAfterMs } from "@tabwatch/protocol/constants";
import { ApiError } from "./errors.ts";
import type { Cancellable, Transport } from "./transport.ts";

/** A token may name the user `.` or `..`, which a URL would resolve. The server trims the space. */
const inPath = (user: string) => (/^\.\.?$/.test(user) ? `${user} ` : user);

export function erasureMethods({ send }: Transport) {
  async function erase(endpoint: "DELETE users/:user" | "DELETE rooms/:room", name: string, call?: Cancellable) {
    for (;;) {
      try {
        return await send(endpoint, [name], call, { waitMs: pendingAfterMs });
      } catch (error) {
        if (!(error instanceof ApiError && error.code === "erasing")) throw error;
      }
    }
  }

  return {
    /** Resolves once the rooms that the key covers hold nothing of the user. After an error, call it again. */
    eraseUser: (user: string, call?: Cancellable) => erase("DELETE users/:user", inPath(user), call),
    /** Resolves once nothing of the room is stored. After an error, call it again. */
    eraseRoom: (room: string, call?: Cancellable) => erase("DELETE rooms/:room", room, call),
  };
}
