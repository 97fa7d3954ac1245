import { clientOf, hang, join } from "../../support/data-stage.ts";
import { button, enter, expect, expectAccessible, region, short, test, visit } from "./stage.ts";

// Soft, so that one run shows each line that is wrong.
const check = expect.configure({ soft: true });

test("the timeline draws who matters, with true times, up to now, and an outage as unknown", async ({
  server,
  cluster,
  page,
}) => {
  const timeline = region(page, "Timeline");
  const laneOf = ({ id }) => timeline.locator(".lane", { hasText: short(id) });
  const trackOf = (tab) => laneOf(tab).getByRole("img");

  const former = await Promise.all(Array.from({ length: 13 }, () => join(server, "a")));
  const leader = await join(server, "a", "ada", { url: "https://shop.test/cart" });
  const hung = await join(server, "a", "bob");
  await hang(server, hung);
  for (const tab of [...former, leader]) await clientOf(server).setLeader("a", tab.id);
  for (const tab of former) tab.send({ t: "goodbye", cause: "ended" });
  for (const tab of former) await server.api.untilTab("a", tab.id, { gone: true });

  await test.step("the leader and the hung tab come first, by name, and the others can be reached", async () => {
    await enter(page, server.api, "/rooms/a");
    await check(timeline.locator(".lane").nth(0)).toContainText(`ada · /cart ${short(leader.id)}`);
    await check(timeline.locator(".lane").nth(1)).toContainText(/bob.*hung/);
    await check(timeline).toContainText("Not drawn: 3 of 15 tabs.");
    for (const more of await button(timeline, "More tabs").all()) await more.click();
    await check(timeline.locator(".lane")).toHaveCount(3);
  });

  await test.step("a tab that is gone opens on its last minutes", async () => {
    await visit(page, `/rooms/a/tabs/${former[0].id}`);
    await check(timeline.getByLabel("Span of the timeline")).toHaveValue("end");
    await check(timeline.getByRole("img")).toHaveAccessibleName(/leads for.*gone: ended/);
  });

  const only = await join(server, "b", "eve");
  await hang(server, only);

  await test.step("it grows while nothing happens, whatever the list's filter", async () => {
    await visit(page, "/rooms/b?state=crashed");
    await check(trackOf(only)).toHaveAccessibleName(/hung for [2-9]/);
  });

  await test.step("its window hides no tab from the list", async () => {
    await visit(page, "/rooms/b?since=2020-01-01T00:00:00Z&until=2020-01-02T00:00:00Z");
    await check(region(page, "Live tabs")).toContainText(short(only.id));
    await visit(page, "/rooms/b?state=crashed");
  });

  await test.step("app events push out no verdict, and a span keeps a start from before the window", async () => {
    await cluster.psql(
      server.databaseUrl,
      `
      with moved as (update tabwatch.events set seq = seq % 1000, at = at - interval '1 hour' where room = 'b'),
        aged as (update tabwatch.tab_records set rank = rank - 3600000 where room = 'b')
      insert into tabwatch.events select n, now(), 'b', '${only.id}', 'app-event', null, '{"name": "tick"}', 1
      from generate_series(1001, 1520) n`,
    );
    await page.reload();
    await check(trackOf(only)).toHaveAccessibleName(/hung for (59|60) min/);
    await timeline.getByLabel("Span of the timeline").selectOption("all");
    await check(trackOf(only)).toHaveAccessibleName(/present for.*hung for (59|60) min/);
  });

  await test.step("an outage is unknown, for a tab that is back and for one that is not", async () => {
    const [back, lost] = [await join(server, "c", "ada"), await join(server, "c", "bob")];
    await visit(page, "/rooms/c");
    await check(trackOf(lost)).toHaveAccessibleName(/present for [1-9]/);
    await server.restart();
    await join(server, "c", "ada", back.identity);
    await check(trackOf(back)).toHaveAccessibleName(/unknown for.*present for/);
    await check(trackOf(lost)).toHaveAccessibleName(/^present for [^,]*, unknown for [^,]*(, unreachable.*)?$/);
    await timeline.getByText("As a table").click();
    await check(timeline.getByRole("table")).toContainText("The server was away.");
    await expectAccessible(page);
  });
});
