/** Where storage is refused or full, what is kept lasts as long as the page. */
export function storageOf(name: "localStorage" | "sessionStorage") {
  const unstored = new Map<string, string>();
  return {
    get(key: string) {
      try {
        return unstored.get(key) ?? window[name].getItem(key);
      } catch {
        return null;
      }
    },
    set(key: string, value: string) {
      try {
        window[name].setItem(key, value);
        unstored.delete(key);
      } catch {
        unstored.set(key, value);
      }
    },
  };
}
