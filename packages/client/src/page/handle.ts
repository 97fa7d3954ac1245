// What the app holds of a tab. When another copy of the SDK takes the room, the handle moves to that copy's tab.
import type { Tab } from "../base/types.ts";
import { inThisZone } from "../base/zone.ts";

type Registration = { add(tab: Tab): () => void; undo(): void; hearsStop: boolean };

export type Handle = {
  /** Whose `connect` made it. */
  owner: object;
  /** Stops listening to its tab, which is about to stop. Only the loss of the lead is still told. */
  leave(): void;
  moveTo(tab: Tab): void;
};

export function createHandle(first: Tab, owner: object): Handle & { tab: Tab } {
  let current = first;
  const registrations = new Set<Registration>();

  function register(add: Registration["add"], hearsStop = false) {
    const registration = { add, undo: add(current), hearsStop };
    registrations.add(registration);
    return () => {
      registrations.delete(registration);
      registration.undo();
    };
  }

  const lasting: Pick<Tab, "on" | "handle" | "gauge"> = {
    on(name, listener) {
      const zoned = inThisZone(listener as () => void);
      return register((tab) => tab.on(name, zoned), name === "leader");
    },
    handle(name, run, options) {
      const zoned = typeof run === "function" ? inThisZone(run) : run;
      return register((tab) => tab.handle(name, zoned, options));
    },
    gauge: (name, read) => register((tab) => tab.gauge(name, read)),
  };

  const tab: Record<string, unknown> = { ...lasting };
  for (const name of Object.keys(first) as (keyof Tab)[]) {
    if (name in lasting) continue;
    if (typeof first[name] === "function")
      tab[name] = (...args: unknown[]) => Reflect.apply(current[name] as never, current, args);
    else Object.defineProperty(tab, name, { get: () => current[name], enumerable: true });
  }

  return {
    tab: tab as Tab,
    owner,
    leave() {
      for (const { undo, hearsStop } of registrations) if (!hearsStop) undo();
    },
    moveTo(next) {
      current = next;
      for (const registration of registrations) {
        registration.undo();
        registration.undo = registration.add(next);
      }
    },
  };
}
