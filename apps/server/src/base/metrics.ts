// Every metric. A label's values come from a fixed list, and never from a room, a user, a build or a path.
import { Counter, Gauge, Histogram, Registry } from "@prometheus-io/client";
import { outcomes, tabStates } from "@tabwatch/protocol";

export const registry = new Registry();

const named = <Label extends string>(name: string, help: string, ...labelNames: Label[]) => ({
  name,
  help,
  labelNames,
  registers: [registry],
});

export const gauges = {
  info: new Gauge(named("tabwatch_build_info", "Always 1, with the server's version.", "version")),
  writer: new Gauge(named("tabwatch_writer", "1 on the ready writer, and 0 on any other process.")),
  databaseUp: new Gauge(named("tabwatch_database_up", "Whether the last look at the lease reached the database.")),
  tabs: new Gauge(named("tabwatch_tabs", "Tabs that are not gone, on the ready writer.", "state")),
  missingRooms: new Gauge(
    named("tabwatch_missing_rooms", "Rooms with fewer tabs than they expect, on the ready writer."),
  ),
  roomsInMemory: new Gauge(named("tabwatch_rooms_in_memory", "Rooms that are in use, or were within the last minute.")),
  sockets: new Gauge(named("tabwatch_sockets", "Open sockets, served here or forwarded to the writer.", "kind")),
  backlogEvents: new Gauge(named("tabwatch_journal_backlog_events", "Events that wait to be committed.")),
  backlogBytes: new Gauge(named("tabwatch_journal_backlog_bytes", "Size of the batches that wait to be committed.")),
  failingWebhooks: new Gauge(named("tabwatch_webhooks_failing", "Webhooks whose last attempt failed.")),
  webhookBacklog: new Gauge(named("tabwatch_webhook_backlog_events", "Events that wait for a webhook, summed.")),
  webhookLag: new Gauge(named("tabwatch_webhook_lag_seconds", "Age of the oldest event that waits for a webhook.")),
  memory: new Gauge(named("process_resident_memory_bytes", "Resident memory.")),
  startTime: new Gauge(named("process_start_time_seconds", "When the process started, in Unix time.")),
};

export const counters = {
  stateChanges: new Counter(
    named("tabwatch_state_changes_total", "Changes of a tab's state, by the new one.", "state"),
  ),
  leaderChanges: new Counter(named("tabwatch_leader_changes_total", "Changes of a room's leader.")),
  commands: new Counter(named("tabwatch_commands_total", "Settled commands, by their first outcome.", "outcome")),
  refusals: new Counter(named("tabwatch_refusals_total", "Requests, frames and sockets refused by a limit.", "limit")),
  requests: new Counter(named("tabwatch_http_requests_total", "Answered requests.", "method", "route", "status")),
  webhookAttempts: new Counter(named("tabwatch_webhook_attempts_total", "Attempts to deliver an event.", "result")),
  cpu: new Counter(named("process_cpu_seconds_total", "User and system CPU time.")),
};

const quick = [0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5];

export const histograms = {
  commands: new Histogram({
    ...named("tabwatch_command_duration_seconds", "From a command's acceptance to its first outcome.", "outcome"),
    buckets: [0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 3600],
  }),
  commits: new Histogram({
    ...named("tabwatch_journal_commit_seconds", "Time to commit one batch, retries included."),
    buckets: quick,
  }),
  loopDelay: new Histogram({
    ...named("tabwatch_event_loop_delay_seconds", "How late a timer fires that is set every 100 ms."),
    buckets: quick,
  }),
};

// A series that first appears at 1 shows no increase.
for (const state of tabStates) counters.stateChanges.inc({ state }, 0);
for (const outcome of outcomes.filter((outcome) => outcome !== "pending")) {
  counters.commands.inc({ outcome }, 0);
  histograms.commands.zero({ outcome });
}
