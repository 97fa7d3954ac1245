// Reserves some file descriptors, which tabs cannot take, for health checks, the API and the database.
import { closeSync, openSync } from "node:fs";
import { devNull } from "node:os";
import { reservedOpenFiles } from "@tabwatch/protocol";
import { log } from "../base/log.ts";

const warnEveryMs = 60_000;
/** Enough for every pool's sessions, and the look-ups of their host. */
const mostSpares = 32;
/** A probe costs two system calls, so while the reserve is far off it is made only this often. */
const probeEveryMs = 10;
/** More connections than a process accepts in that time. */
const farFromReserve = 2048;

type Report = { userLimits?: { open_files?: { soft: number | "unlimited" } } };

/** Null if no descriptor is free. */
function openNull() {
  try {
    return openSync(devNull, "r");
  } catch (error) {
    if (["EMFILE", "ENFILE"].includes((error as NodeJS.ErrnoException).code ?? "")) return null;
    throw error;
  }
}

export class OpenFiles {
  readonly limit = Number((process.report.getReport() as Report).userLimits?.open_files?.soft) || Infinity;
  readonly reserved = Math.min(reservedOpenFiles, Math.floor(this.limit / 3));
  /** The database's part of the reserve is held open, since Bun accepts connections while any file is free. */
  readonly #spares: number[] = [];
  /** The files that they leave free are not for tabs. */
  #sparesReleased = false;
  #warnedAt = -Infinity;
  #probedAt = -Infinity;
  /** The highest that any probe has found. The latest would not do, since it may be a gap left by one closed socket. */
  #mostInUse = 0;

  /** Whether it has them all. */
  holdSpares() {
    while (this.#spares.length < Math.min(mostSpares, this.reserved / 3)) {
      const descriptor = openNull();
      if (descriptor === null) return false;
      this.#spares.push(descriptor);
    }
    this.#sparesReleased = false;
    return true;
  }

  releaseSpares() {
    this.#sparesReleased = true;
    for (const descriptor of this.#spares.splice(0)) closeSync(descriptor);
  }

  /** Whether too few are free for the database to be sure of its sessions. */
  areSpent() {
    return this.#lowestFree() >= this.limit - this.#spares.length;
  }

  /** Whether only the reserve is left, which it then logs. */
  areShort() {
    if (this.#sparesReleased) return true;
    const reserveFrom = this.limit - this.reserved + this.#spares.length;
    const now = performance.now();
    if (this.#mostInUse < reserveFrom - farFromReserve && now - this.#probedAt < probeEveryMs) return false;
    this.#probedAt = now;
    const inUse = this.#lowestFree();
    this.#mostInUse = Math.max(this.#mostInUse, inUse);
    if (inUse < reserveFrom) return false;
    if (now - this.#warnedAt > warnEveryMs) {
      this.#warnedAt = now;
      const text = `Nearly all of this process's ${this.limit} open files are in use, so new tabs are refused. Raise ulimit -n.`;
      log.warn(text, { limit: this.limit });
    }
    return true;
  }

  /** A new descriptor is always the lowest that is free, so its number tells how many are in use without a count. */
  #lowestFree() {
    const descriptor = openNull();
    if (descriptor !== null) closeSync(descriptor);
    return descriptor ?? Infinity;
  }
}
