// A tab's id and secret live in sessionStorage, which a reload keeps and a duplicate copies.
import type { Arrival, Identity } from "@tabwatch/protocol";
import { keptLoads, readyMs } from "@tabwatch/protocol/constants";
import { toJson } from "../base/builtins.ts";
import { attempt } from "../base/errors.ts";
import { framePath } from "./frame-path.ts";
import { shared } from "./shared.ts";

type Stored = Omit<Identity, "load"> & { loads: NonNullable<Arrival["before"]>; savedAt?: number };

/** `crypto.randomUUID` is missing on insecure origins. */
export const randomHex = () =>
  [...globalThis.crypto.getRandomValues(new Uint8Array(16))].map((byte) => byte.toString(16).padStart(2, "0")).join("");

const randomId = () => randomHex().replace(/(.{8})(.{4}).(.{3}).(.{3})/, "$1-$2-4$3-8$4-");

/** The tabs of this frame, in any room of the server, whose last load has said goodbye and may still be waited for. */
export function tabsJustLeft(server: string) {
  const [start, end] = ["tabwatch ", ` ${framePath()}`];
  const keys = Object.keys(sessionStorage).filter(
    (key) => key.startsWith(`${start}${server}/api/rooms/`) && key.endsWith(end),
  );
  return keys.flatMap((key) => {
    const text = sessionStorage[key];
    const { tab, secret, loads: before, savedAt = 0 }: Stored = attempt(() => JSON.parse(text)) ?? {};
    if (Date.now() - savedAt > readyMs || !before?.at(-1)?.over) return [];
    const roomUrl = key.slice(start.length, -end.length);
    return {
      roomUrl,
      identity: { tab, secret, load: randomId() },
      before,
      isFollowed: () => sessionStorage[key] !== text,
    };
  });
}

export function claimIdentity(roomUrl: string) {
  // Keeps a page one tab across a disconnect where storage is refused.
  const remembered = shared("identities", () => new Map<string, Stored>());
  const key = `tabwatch ${roomUrl} ${framePath()}`;
  const read = () => {
    const stored: Stored | undefined = attempt(() => JSON.parse(sessionStorage[key]));
    return stored?.tab && stored.secret && Array.isArray(stored.loads) ? stored : remembered.get(key);
  };
  const { tab = randomId(), secret = randomHex(), loads: before = [] } = read() ?? {};
  const identity: Identity = { tab, secret, load: randomId() };
  const returning = remembered.has(key);

  function save(over: boolean) {
    const loads = [...before, { load: identity.load, over }].slice(-keptLoads);
    const stored = { tab: identity.tab, secret, loads, savedAt: Date.now() };
    remembered.set(key, stored);
    attempt(() => sessionStorage.setItem(key, toJson(stored)));
  }
  save(false);

  return {
    identity,
    before,
    returning,
    /** Leaves the record alone if another frame has since taken this one's place. */
    update(over: boolean) {
      if ((read()?.loads.at(-1)?.load ?? identity.load) === identity.load) save(over);
    },
  };
}
