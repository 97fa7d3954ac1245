import { useEffect } from "preact/hooks";

/**
 * A double click or a held Enter presses a button once. The second press would run a command again, or land on
 * whatever took the button's place, such as a Restore or a confirmation. Only pages are turned in quick succession.
 */
export function useSinglePress() {
  useEffect(() => {
    const stop = new AbortController();
    function drop(event: Event) {
      if (!(event.target as Element).closest("button:not(.pager *)")) return;
      event.preventDefault();
      event.stopPropagation();
    }
    const options = { capture: true, signal: stop.signal };
    document.addEventListener("click", (event) => event.detail > 1 && drop(event), options);
    document.addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && drop(event), options);
    return () => stop.abort();
  }, []);
}
