import { attempt } from "../base/errors.ts";

/** It looks down from the top, since a page's own `var parent` or `var length` replaces the window's. */
function pathFrom(frame: Window): string | undefined {
  if (frame === window) return "";
  for (let index = 0; ; index++) {
    const child = attempt(() => frame[index]);
    if (!child) return;
    const rest = pathFrom(child);
    if (rest !== undefined) return `/${index}${rest}`;
  }
}

/** Frames of one origin share the storage, so each is known by its place. One in a shadow tree has no index. */
export const framePath = () => pathFrom(top ?? window) ?? "/-1";
