/** `crypto.randomUUID` is missing from a page on an insecure origin. */
export const newId = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");

export const newHolderName = () => `hold-${newId()}`;
