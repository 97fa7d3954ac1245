// The server's clock. Ages are counted from the server's times, so this machine's own clock would get them wrong.

/** A `Date` header has whole seconds, and servers keep one for a while. */
const dateSlackMs = 3000;

let offsetMs = 0;

/** It follows the header only where that disproves the offset, so a right clock is never made worse. */
export function noteServerDate(date: number, sentAt: number) {
  const least = date - Date.now();
  if (offsetMs < least || offsetMs > date + dateSlackMs - sentAt) offsetMs = least + 500;
}

export const serverTime = (local = Date.now()) => local + offsetMs;
