import { expect, test } from "bun:test";
import { pageOf, tabName } from "./tab-name.ts";

const id = "3f2a1b4c-0000-4000-8000-000000000000";

test("a tab is named by its screen, user and page, and then its short id", () => {
  const tab = { id, room: "kiosk:7", user: "ada", url: "https://shop.test/cart", labels: {} };
  expect(tabName(tab).text).toBe("kiosk:7 · ada · /cart · 3f2a1b4c");
  expect(tabName(tab, { inRoom: true }).known).toBe("ada · /cart");
  expect(tabName({ ...tab, labels: { name: "Lobby", title: "Cart" } }).known).toBe("Lobby · ada · Cart");
  expect(tabName({ id, labels: { name: " " } }).text).toBe("3f2a1b4c");
});

test.each([
  ["https://shop.test/", "shop.test"],
  ["https://shop.test/caf%C3%A9", "/café"],
  ["https://shop.test/100%", "/100%"],
  ["/orders/:id", "/orders/:id"],
])("the page of %s is %s", (url, page) => expect(pageOf(url)).toBe(page));
