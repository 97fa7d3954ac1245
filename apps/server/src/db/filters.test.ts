import { expect, test } from "bun:test";
import { sql } from "drizzle-orm";
import { useServer } from "../testing/index.ts";
import { Database } from "./database.ts";
import { matchesBrowser, matchesTab, matchesUser } from "./filters.ts";

const server = useServer();
const users = ["ada@example.com", "Ada@Example.com", "ada@example.com.au", "adaXexample.com", "Иван", "Иванов"];
const browsers = ["Chrome 140", "Chrome 14", "Chromebook 1", "Firefox 140"];
const tabs = ["3f2a1b4c-aa00-4000-8000-000000000000", "3f2a1b4d-0000-4000-8000-000000000000"];

test.each([
  ["ADA@example.com", matchesUser, users, users.slice(0, 2)],
  ["иВАН", matchesUser, users, ["Иван"]],
  ["ada", matchesUser, users, []],
  ["chrome", matchesBrowser, browsers, ["Chrome 140", "Chrome 14"]],
  ["Chrome  14", matchesBrowser, browsers, ["Chrome 14"]],
  ["chrome/140.0.1", matchesBrowser, browsers, ["Chrome 140"]],
  ["3f2a", matchesTab, tabs, tabs],
  ["3f2a1b4c", matchesTab, tabs, [tabs[0]]],
  [tabs[1], matchesTab, tabs, [tabs[1]]],
])("what %s matches", async (typed, matches, stored, wanted) => {
  const database = new Database(server.databaseUrl, { connections: 1, timeoutMs: 30_000 });
  const all = sql`jsonb_array_elements_text(${JSON.stringify(stored)}::text::jsonb) name`;
  const found = database.rows(sql`select name from ${all} where ${matches(sql`name`, typed)}`);
  expect((await found.finally(() => database.close())).map(({ name }) => name)).toEqual(wanted);
});
