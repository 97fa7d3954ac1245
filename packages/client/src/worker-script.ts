// The worker: served as /tabwatch-worker.js, and built into the package as the source of its blob.
import { runInWorker } from "./worker/run.ts";

runInWorker();
