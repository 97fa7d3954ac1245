/** Options for `fetch`. Without them Bun hands a request, and its key, to the proxy that `HTTP_PROXY` names. */
export const noProxy: object = { proxy: false };
