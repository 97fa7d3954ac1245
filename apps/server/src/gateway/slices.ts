export const restarting = "server restarting";

/** Closing ten thousand sockets in one go would hold up the lease's renewal. */
const sliceSize = 500;

export async function closeInSlices<Socket>(open: Iterable<Socket>, close: (socket: Socket) => void) {
  const sockets = [...open];
  for (let from = 0; from < sockets.length; from += sliceSize) {
    if (from > 0) await new Promise(setImmediate);
    for (const socket of sockets.slice(from, from + sliceSize)) close(socket);
  }
}
