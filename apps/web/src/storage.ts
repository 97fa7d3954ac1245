/** Where storage is refused, what is kept lasts as long as the page. */
export function storageOf(name: "localStorage" | "sessionStorage"): Record<string, string> {
  try {
    return window[name];
  } catch {
    return {};
  }
}
