/** Most of a tab's lists are empty, so all share this one. */
export const none: readonly never[] = [];
