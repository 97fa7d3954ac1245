// Finds the routes that no test has reached. Each test server reports what its request counter has counted.
import { appendFileSync, readFileSync } from "node:fs";
import type { Metrics } from "../base/metrics.ts";

type Route = { method: string; path: string; statuses: readonly number[] };

/** Adds a line to the file for each method, route and status that the server has answered. */
export async function recordServedRoutes(file: string, { counters }: Metrics) {
  const { values } = await counters.requests.get();
  const series = values.map(({ labels }) => labels as Record<string, string>);
  appendFileSync(file, series.map(({ method, route, status }) => `${method} ${route} ${status}\n`).join(""));
}

/** The routes that were never answered with one of their own statuses of success. */
export function unservedRoutes(file: string, routes: readonly Route[]) {
  const served = new Set(readFileSync(file, "utf8").split("\n"));
  return routes
    .filter(({ method, path, statuses }) => !statuses.some((status) => served.has(`${method} ${path} ${status}`)))
    .map(({ method, path }) => `${method} ${path}`);
}
