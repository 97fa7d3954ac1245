import { createClient } from "@tabwatch/api";
import { RawTab } from "./raw-tab.ts";
import { ADMIN_KEY, type Server as ChildServer } from "./server.ts";

type Server = Pick<ChildServer, "url" | "api">;

export const clientOf = ({ url }: Server, key = ADMIN_KEY) => createClient({ url, key });

export async function join(server: Server, room: string, user?: string, hello: object = {}) {
  const token = await server.api.token(room, { user });
  return Object.assign(await RawTab.join(server.url, room, token, hello), { room, token });
}

export type Joined = Awaited<ReturnType<typeof join>>;

/** With the browser's word for it, so that the verdict comes at once. */
export async function crash(server: Server, tab: Joined) {
  await clientOf(server).reportCrash(tab.room, tab.id, { load: tab.identity.load });
  tab.crash();
  await server.api.untilTab(tab.room, tab.id, { state: "crashed" });
  return tab;
}

export async function hang(server: Server, tab: Joined, fields: object = {}) {
  tab.send({ t: "beat", seq: 1e9, lagMs: 5000, nextMs: 5000, ...fields });
  await server.api.untilTab(tab.room, tab.id, { state: "hung" });
}
