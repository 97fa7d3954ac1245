import { createClient } from "@tabwatch/api";

/** Where the app and its server are, with any path prefix, ending in a slash. */
export const root = new URL(document.baseURI);

export const api = createClient({ url: root, timeoutMs: 5000 });
