// Who the crowd's tabs are. The lists' lengths share no factor, so every mixture comes up.

export const rooms = [
  "shop:cart",
  "shop:checkout",
  "shop:search",
  "shop:eu:cart",
  "kiosk:lobby",
  "kiosk:gate-7",
  "lounge",
];
export const users = ["ada@example.com", "Grace@Example.com", "linus", "Émile", null];
export const browsers = ["Chrome 140", "Chrome 141", "Firefox 143"];
const pages = ["/", "/cart", "/orders/42", "/settings"];
/** Each app's builds, oldest first. */
const builds: Record<string, (string | undefined)[]> = {
  shop: ["2027.1.0-4f2a9c1e7b3d5a60", "2027.1.1-4f2a9c1e7b3d5b71"],
  kiosk: ["k41", "k42"],
  lounge: [undefined, undefined],
};

export const pick = <Item>(items: Item[], n: number) => items[n % items.length] as Item;

/** The crowd's `n`th tab. `release` is 0 or 1. */
export function member(n: number, release: number) {
  const room = pick(rooms, n);
  const [app = "", screen] = room.split(":");
  const labels: Record<string, string> =
    app === "kiosk" ? { name: `Screen ${n % 9} at the ${screen}` } : n % 2 ? { plan: "pro" } : {};
  const url = `https://${app}.example.com${pick(pages, n)}`;
  return { room, user: pick(users, n), browser: pick(browsers, n), build: builds[app]?.[release], url, labels };
}
