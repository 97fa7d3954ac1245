import { randomInt } from "node:crypto";

export const loopback = "127.0.0.1";

/** `preferred` if it is free, else one below the range that outgoing connections take their ports from. */
export function choosePort(preferred: number | null): number {
  let port = preferred;
  while (!port || !isFree(port)) port = randomInt(15_000, 20_000);
  return port;
}

function isFree(port: number): boolean {
  try {
    Bun.listen({ hostname: loopback, port, socket: { data() {} } }).stop(true);
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EADDRINUSE") return false;
    throw error;
  }
}
