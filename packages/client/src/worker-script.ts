// The worker: served as /tabwatch-worker.js, and built into the SDK as the source of its blob.
import { linkHandler } from "./link/link.ts";

const handle = linkHandler((message) => self.postMessage(message));
self.onmessage = ({ data }) => handle(data);
