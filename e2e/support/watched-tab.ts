import type { Api } from "./api.ts";
import type { Browser } from "./browser/index.ts";
import { openTab } from "./sdk-tab.ts";
import type { Site } from "./site.ts";
import { until } from "./wait.ts";

/** `isLeader` can change with no event, so it is also sampled. Emits follow the clock, since hidden timers are slow. */
const SCRIPT = `
  window.changes = [];
  const note = (value) => changes.push({ value, at: Date.now() });
  let leads = false;
  const sample = () => { if (leads !== tab.isLeader) note((leads = tab.isLeader) ? "leads" : "follows") };
  tab.on("connection", note);
  tab.on("leader", sample);
  setInterval(sample, 20);

  window.emits = [];
  window.emitNext = () => emits.push(tab.emit("count", emits.length).then(() => "ok", (error) => error.code));
  window.emitSteadily = () => {
    const start = performance.now();
    window.emitter = setInterval(() => { while (emits.length < (performance.now() - start) / 100) emitNext() }, 100);
  };`;

type Place = { browser: Browser; site: Site; api: Api; room: string; url?: string; hidden?: boolean };

/** Opens a present tab that notes all that its page could notice from then on. The first of a room leads it. */
export async function openWatchedTab({ browser, site, api, room, url = api.url, hidden }: Place) {
  const { page, id } = await openTab(browser, site, { connect: { url, token: await api.token(room) }, script: SCRIPT });
  if (hidden) await page.hide();
  await api.untilTab(room, id, { state: "present", visibility: hidden ? "hidden" : "visible" });
  await api.untilEvent(room, { tab: id, state: "present" });
  await api.untilEvent(room, { kind: "leader-changed" });
  if ((await api.room(room)).leader === id) await until("the lead", () => page.evaluate("leads"));
  await page.evaluate("changes.length = 0");
  const changes = () => page.evaluate<{ value: string; at: number }[]>("changes");

  return {
    page,
    id,
    noticed: async () => (await changes()).map(({ value }) => value),
    /** Waits until the page has noticed this, and gives the time at which it did. */
    async untilNoticed(wanted: string, timeoutMs?: number) {
      const find = async () => (await changes()).find(({ value }) => value === wanted);
      return (await until(`the page to notice "${wanted}"`, find, timeoutMs)).at;
    },
    /** Stops emitting, and gives each emit's outcome: "ok", or the code of its error. */
    async outcomes(timeoutMs = 30_000) {
      await page.evaluate(
        `clearInterval(window.emitter); void Promise.all(emits).then((all) => { window.ends = all })`,
      );
      return until("every emit to settle", () => page.evaluate<string[]>("window.ends"), timeoutMs);
    },
    /** The numbers that this tab emitted, as the journal has them. */
    async journaled() {
      const events = await api.events({ room, kind: "app-event", limit: "1000" });
      return events.filter(({ tab }) => tab === id).map(({ data }) => data.data);
    },
    /** A new writer gives tabs 10 s to return, so a wrong verdict might show only after that. */
    async untilBeatAfter(time: number) {
      const hasBeaten = async () => {
        await Bun.sleep(250);
        return Date.parse((await api.tab(room, id)).lastBeatAt) > time;
      };
      await until("a later beat", hasBeaten, 30_000);
    },
  };
}

export const countTo = (length: number) => Array.from({ length }, (_, index) => index);
