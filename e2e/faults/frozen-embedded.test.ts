import { expect, test } from "bun:test";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { findPostmaster } from "@tabwatch/server/db/embedded/postmaster";
import { Server } from "../support/server.ts";
import { until } from "../support/wait.ts";

test("a frozen embedded database does not hold up the exit, and stops once it thaws", async () => {
  const dataDir = await mkdtemp(join(tmpdir(), "tabwatch-frozen-"));
  await using server = await Server.start(undefined, {
    TABWATCH_DATA_DIR: dataDir,
    TABWATCH_PG_BIN: process.env.TABWATCH_PG_BIN,
    // It is for other databases.
    PGSSLMODE: "verify-full",
  });
  const postmaster = () => findPostmaster(join(dataDir, "postgres"));
  const { pid } = postmaster();
  process.kill(pid, "SIGSTOP");
  try {
    const exited = server.stop();
    await until("the exit", () => !server.process.alive);
    expect(await exited).toBe(0);
  } finally {
    process.kill(pid, "SIGCONT");
    await until("the database to stop", () => !postmaster());
    await rm(dataDir, { recursive: true });
  }
}, 60_000);
