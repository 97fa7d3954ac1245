import { expect, test } from "../../support/fixtures.ts";
import { play } from "./play.ts";
import { scenariosFor } from "./row.ts";
import { rows } from "./table.ts";

for (const browser of ["chromium", "firefox", "webkit"]) {
  test(`${browser} gives every scenario its verdict, and no other`, async ({ cluster }) => {
    test.setTimeout(240_000);
    const scenarios = scenariosFor(rows, browser).filter(({ slow }) => !slow);
    const runsOf = ({ testRuns = 1 }) => testRuns;
    const results = [];
    await play({ cluster, browser, scenarios, runsOf, lanes: 12, report: (result) => results.push(result) });

    expect(results.flatMap(({ scenario, fault }) => (fault ? `${scenario.what}: ${fault}` : []))).toEqual([]);
    expect(results).toHaveLength(scenarios.reduce((sum, scenario) => sum + runsOf(scenario), 0));
  });
}
