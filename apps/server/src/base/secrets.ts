import { randomBytes } from "node:crypto";

export const newSecret = () => randomBytes(32).toString("base64url");

/** These secrets are random and long, so a fast hash is enough. */
export const hashSecret = (secret: string) => Bun.SHA256.hash(secret, "hex");
