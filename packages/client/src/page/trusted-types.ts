import { attempt } from "../base/errors.ts";
import { shared } from "./shared.ts";

/** Its results stand in for strings. */
type Policy = Record<"createScriptURL" | "createHTML", (text: string) => string>;
type Factory = { createPolicy(name: string, rules: Policy): Policy };

const unchanged: Policy = { createScriptURL: (url) => url, createHTML: (html) => html };

/** Vouches for the worker's URL, and for the page's own HTML, which is parsed and never shown. A name is given once. */
export const trustedTypes = () =>
  shared("policy", () => {
    const factory = (window as { trustedTypes?: Factory }).trustedTypes;
    return attempt(() => factory?.createPolicy("tabwatch", unchanged)) ?? unchanged;
  });
