// zone.js runs a callback in the zone that scheduled it, and Angular checks its views after each one in its own.
type Zone = { run<Result>(action: () => Result): Result };

const zones = () => (globalThis as { Zone?: { root?: Zone; current?: Zone } }).Zone;
const runIn = <Result>(zone: Zone | undefined, action: () => Result) => (zone?.run ? zone.run(action) : action());

/** What the action schedules is none of the app's tasks. */
export const outsideZone = <Result>(action: () => Result) => runIn(zones()?.root, action);

/** The app's callback will run in the zone that it was given in, so that what it changes is shown. */
export function inThisZone<Args extends unknown[], Result>(callback: (...args: Args) => Result) {
  const zone = zones()?.current;
  return (...args: Args) => runIn(zone, () => callback(...args));
}
