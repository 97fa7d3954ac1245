// A page has one store for its crash reports, which can be initialized once. The app may want it too.
import { later } from "../base/builtins.ts";
import { attempt, warn } from "../base/errors.ts";
import { randomHex } from "./identity.ts";
import { shared } from "./shared.ts";

type CrashReport = {
  initialize(bytes: number): Promise<void>;
  set(key: string, value: string): void;
  delete(key: string): void;
};

const key = "tabwatch";
/** The most that the browser gives, so that it holds whatever the app would have asked for. */
const storeBytes = 65_536;
const noRoom = () => warn("crashReport has no room for the nonce, so a crash cannot be confirmed");

function shareStore(store: CrashReport) {
  const nonces = new Set<string>();
  const set = store.set.bind(store);

  function write() {
    try {
      set(key, [...nonces].join(" "));
    } catch (error) {
      if ((error as Error).name === "NotAllowedError") noRoom();
      // It is still being initialized.
      else if (nonces.size > 0) later(50, write);
    }
  }

  // This throws if the app came first. If it comes later, its own call must not.
  attempt(() => {
    const initialized = store.initialize(storeBytes);
    initialized.then(write, noRoom);
    store.initialize = () => initialized;
  });
  // In a store that is full, the app's data comes first.
  store.set = (name, value) => {
    try {
      set(name, value);
    } catch {
      store.delete(key);
      try {
        set(name, value);
      } finally {
        write();
      }
    }
  };
  return { nonces, write };
}

/** A crash report may reach other vendors too, so it carries only this, which names no room, tab or user. */
export function crashNonce(signal: AbortSignal) {
  const { crashReport } = window as { crashReport?: CrashReport };
  if (!crashReport?.initialize) return;
  const { nonces, write } = shared("crashReport", () => shareStore(crashReport));
  const nonce = randomHex();
  nonces.add(nonce);
  write();
  signal.addEventListener("abort", () => {
    nonces.delete(nonce);
    write();
  });
  return nonce;
}
