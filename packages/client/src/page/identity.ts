// A tab's id and secret live in sessionStorage, which a reload keeps and a duplicate copies.
import type { Arrival, Identity } from "@tabwatch/protocol";
import { keptLoads } from "@tabwatch/protocol/constants";
import { attempt } from "./guard.ts";

type Stored = Omit<Identity, "load"> & { loads: NonNullable<Arrival["before"]> };

/** `crypto.randomUUID` is missing on insecure origins. */
export const randomHex = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");

const randomId = () => randomHex().replace(/(.{8})(.{4}).(.{3}).(.{3})/, "$1-$2-4$3-8$4-");

/** Frames of one origin share the storage, so each is known by its place. */
function framePath(frame: Window): string {
  const { parent } = frame;
  if (!parent || parent === frame) return "";
  let index = parent.length;
  while (index-- > 0 && parent[index] !== frame);
  return `${framePath(parent)}/${index}`;
}

/** Keeps a page one tab across a disconnect where storage is refused. */
const remembered = new Map<string, Stored>();

export function claimIdentity(roomUrl: string) {
  const key = `tabwatch ${roomUrl} ${framePath(window)}`;
  const read = () => {
    const stored: Stored | undefined = attempt(() => JSON.parse(sessionStorage[key]));
    return stored?.tab && stored.secret && Array.isArray(stored.loads) ? stored : remembered.get(key);
  };
  const { tab = randomId(), secret = randomHex(), loads: before = [] } = read() ?? {};
  const identity: Identity = { tab, secret, load: randomId() };
  const returning = remembered.has(key);

  function save(over: boolean) {
    const loads = [...before, { load: identity.load, over }].slice(-keptLoads);
    const stored = { tab: identity.tab, secret, loads };
    remembered.set(key, stored);
    attempt(() => sessionStorage.setItem(key, JSON.stringify(stored)));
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
