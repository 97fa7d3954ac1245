/** Copies an element's text, and says how that went. */
export async function copy(element: HTMLElement | null) {
  try {
    await navigator.clipboard.writeText(element?.textContent ?? "");
    return "Copied.";
  } catch {
    // Pages on plain HTTP have no clipboard.
    if (element) getSelection()?.selectAllChildren(element);
    return "Selected: copy it with your keyboard.";
  }
}
