// A tab's open connection. Nothing of it is stored, so its fields may be set directly.

export type Socket = {
  id: number;
  /** The `beatMs` of its welcome, or 0 before that. */
  beatMs: number;
  /** The slower pace that it was last allowed, and the slowest ever, which a beat on its way may still name. */
  followerBeatMs: number | undefined;
  slowestMs: number;
  /** It was beating slowly as it got the lead, and counts as silent unless it is heard by then. */
  answersBy: number;
  openedAt: number;
  /** A welcome waits for a commit, and a page beats on its socket only after it. `Infinity` until it is sent. */
  welcomedAt: number;
  /** Its hello waited for the load to get an id, and the page has not been heard since. */
  helloIsOld: boolean;
  toldAt: number;
  /** The page has said which commands it has started, so it can be offered more. */
  synced: boolean;
  /** Its hello has promised that. */
  willList: boolean;
  /** The id of a list of handlers that it has named, and that has not come yet. */
  awaitedList: string | null;
  path: Path;
  /** When the ping that is still unanswered was sent. */
  pingedAt: number | null;
  /** The first and last of the browser's pongs since the last beat. */
  pongs: { firstAt: number; lastAt: number } | null;
  /** The last `agent` frame that it was sent, as JSON. */
  toldAgent?: string | undefined;
  /** When a crash report came while it was open. */
  reportedAt?: number;
};

/** Whether its load's `handlers` are those that the page has now, and it can be offered commands. */
export const hasListed = (socket: Socket | null) => !!socket?.synced && socket.awaitedList === null;

/** What is known of the proxies between the browser and the server. */
export type Path = {
  /** The handshake named no browser. */
  anonymous: boolean;
  /** The hello said that a Worker sends the beats. */
  fromWorker: boolean;
  pings: number;
  pongs: number;
  pongsSincePing: number;
  /** Each proxy that answers a ping and also passes it on adds one. The last is the browser's. */
  pongsPerPing: number;
};

export const newPath = (browser: string | null, workerless: boolean | undefined): Path => ({
  anonymous: browser === null,
  fromWorker: workerless === false,
  pings: 0,
  pongs: 0,
  pongsSincePing: 0,
  pongsPerPing: 1,
});

export function countPing(path: Path) {
  path.pings++;
  path.pongsSincePing = 0;
}

export function countPong(path: Path) {
  path.pongs++;
  path.pongsSincePing++;
  path.pongsPerPing = Math.max(path.pongsPerPing, Math.ceil(path.pongs / Math.max(path.pings, 1)));
}
