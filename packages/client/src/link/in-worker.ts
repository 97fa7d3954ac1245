import { linkHandler } from "./link.ts";

export function runInWorker() {
  const handle = linkHandler((message) => self.postMessage(message));
  self.onmessage = ({ data }) => handle(data);
}
