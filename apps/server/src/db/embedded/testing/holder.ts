// Holds the embedded database as a server would, and on a signal uses it once more before closing it.
import postgres from "postgres";
import { readConfig } from "../../../config.ts";
import { openEmbedded } from "../index.ts";

const { url, adminKey, close } = await openEmbedded(readConfig(process.env));
const sql = postgres(url);
await sql`select 1`;
process.on("SIGINT", async () => {
  await sql`create table drained as select pg_sleep(0.1)::text`;
  await sql.end();
  await close();
  process.exit(0);
});
console.log(JSON.stringify({ url, adminKey }));
