import type { RouteTable } from "./route.ts";

export const monitoringRoutes = {
  getMetrics: {
    summary: "Read this process's metrics for Prometheus, with a key that has no prefix",
    method: "GET",
    path: "/metrics",
    access: "observer",
    servedBy: "any-process",
    answer: null,
    statuses: [200],
    media: ["text/plain"],
  },
} as const satisfies RouteTable;
