// /tabwatch.js: the SDK as the global `Tabwatch`. Given `data-token`, it connects by itself.
import { connect } from "./connect.ts";
import type { Options } from "./types.ts";

const script = document.currentScript as HTMLScriptElement | null;
const { token, url = script?.src.replace(/\/[^/]*([?#].*)?$/, "") ?? "", build, workerUrl } = script?.dataset ?? {};

const connectHere = (options: Partial<Options>) => connect({ ...options, url: options?.url ?? url } as Options);

Object.assign(window, {
  Tabwatch: { connect: connectHere, tab: token === undefined ? undefined : connectHere({ token, build, workerUrl }) },
});
