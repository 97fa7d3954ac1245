import { type Credential, createClient } from "@tabwatch/api";
import { proofHeader } from "@tabwatch/protocol/constants";
import { storageOf } from "./storage.ts";

/** Where the app and its server are, with any path prefix, ending in a slash. */
export const root = new URL(document.baseURI);

const proofKey = `tabwatch proof ${root.pathname}`;
const storage = storageOf("localStorage");

export const api = createClient({
  url: root,
  timeoutMs: 5000,
  headers: () => ({ [proofHeader]: storage[proofKey] ?? "" }),
});

export async function signIn(credential: Credential) {
  const { proof = "", ...session } = await api.signIn(credential);
  storage[proofKey] = proof;
  return session;
}
