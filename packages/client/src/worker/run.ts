import { realEnvironment } from "./environment.ts";
import { createWorker } from "./worker.ts";

export function runInWorker() {
  const handle = createWorker(realEnvironment(), (message) => self.postMessage(message));
  self.onmessage = ({ data }) => handle(data);
}
