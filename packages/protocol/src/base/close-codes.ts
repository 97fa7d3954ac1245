/** The browser dropped the socket: the page was closed, or its process died. */
export const closeGoingAway = 1001;
/** No close frame arrived: the path, or the whole browser, is gone. */
export const closeAbnormal = 1006;
export const closeTooLarge = 1009;
export const closeRestarting = 1012;
export const closeOverLimit = 1013;
/** Either end gave the socket up for another. It says nothing about the page. */
export const closeReplaced = 4000;
export const closeTokenExpired = 4401;
export const closeNoHello = 4408;
/** The load is known to be over. A page that lives on comes back as a new tab. */
export const closeSuperseded = 4409;
export const closeBadFrame = 4500;
export const closeInvalidToken = 4501;
export const closeUnsupportedVersion = 4502;

/** The range decides, so that an old SDK handles a new code. */
export const isRefusal = (code: number) => code >= 4500 && code <= 4999;
