// Embedded databases choose theirs below this.
const FIRST_PORT = 20_000;
// From here up the kernel hands ports to outgoing connections, which could take one during a restart.
const FIRST_EPHEMERAL_PORT = 32_768;

const listen = (port: number) => Bun.listen({ hostname: "127.0.0.1", port, socket: { data() {} } });

/** An even port. This process holds the next one up, so that no other test picks it before it is bound or in a restart. */
export function freePort(): number {
  while (true) {
    const port = FIRST_PORT + 2 * Math.floor((Math.random() * (FIRST_EPHEMERAL_PORT - FIRST_PORT)) / 2);
    try {
      listen(port + 1).unref();
      listen(port).stop(true);
      return port;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EADDRINUSE") throw error;
    }
  }
}
