const FIRST_PORT = 12_000;
// From here up the kernel hands ports to outgoing connections, which could take one during a restart.
const FIRST_EPHEMERAL_PORT = 32_768;

export function freePort(): number {
  while (true) {
    const port = FIRST_PORT + Math.floor(Math.random() * (FIRST_EPHEMERAL_PORT - FIRST_PORT));
    try {
      Bun.listen({ hostname: "127.0.0.1", port, socket: { data() {} } }).stop(true);
      return port;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EADDRINUSE") throw error;
    }
  }
}
