import type { Layout } from "../state/messages.ts";
import { type Model, nextPageOf, type Place, type Query, type Step, snapshotOf, unfiltered } from "../state/model.ts";
import { rowsOf, selectedRow } from "../state/rows.ts";
import { scrollLimit } from "../view/view.ts";

export const placeAt = (query: Query): Place => ({ query, selected: null, index: 0 });
export const within = (index: number, last: number) => Math.max(0, Math.min(index, last));

/** Each visit has a watch of its own, so that a late answer to an earlier visit can be ignored. */
export function visit(model: Model, place: Place, trail = model.trail): Step {
  const watch = model.page.watch + 1;
  return [followSelection({ ...model, place, trail, page: { watch } }), { type: "watch", watch, query: place.query }];
}

export function moveCursor(model: Model, by: number): Model {
  const { place } = model;
  if (place.query.screen === "tab") {
    const limit = scrollLimit(model);
    return { ...model, place: { ...place, index: within(Math.min(place.index, limit) + by, limit) } };
  }
  const rows = rowsOf(model);
  const index = within(place.index + by, rows.length - 1);
  const row = rows[index];
  return row ? { ...model, place: { ...place, index, selected: row.key } } : model;
}

/** The cursor stays with its row when the rows change. */
export function followSelection(model: Model): Model {
  const { place } = model;
  if (place.query.screen === "tab") return model;
  const index = rowsOf(model).findIndex(({ key }) => key === place.selected);
  return moveCursor(model, index < 0 ? 0 : index - place.index);
}

export function goHome(model: Model, screen: Layout["screen"]): Step {
  const layout = { ...model.layout, screen };
  return [...visit({ ...model, layout }, placeAt({ ...unfiltered, screen }), []), { type: "save-layout", layout }];
}

export function open(model: Model): Step {
  const query = selectedRow(model)?.opens;
  return query ? visit(model, placeAt(query), [...model.trail, model.place]) : [model];
}

export const filter = (model: Model, change: Partial<Pick<Query, "search" | "state">>) =>
  visit(model, placeAt({ ...model.place.query, ...change, pages: [] }));

export function goBack(model: Model): Step {
  const { search, state } = model.place.query;
  if (search || state) return filter(model, unfiltered);
  const place = model.trail.at(-1);
  return place ? visit(model, place, model.trail.slice(0, -1)) : [model];
}

export function turnPage(model: Model, forwards: boolean): Step {
  const { query } = model.place;
  const next = nextPageOf(model);
  if (forwards) return next ? visit(model, placeAt({ ...query, pages: [...query.pages, next] })) : [model];
  return query.pages.length > 0 ? visit(model, placeAt({ ...query, pages: query.pages.slice(0, -1) })) : [model];
}

/** In the inspector. `by` counts towards older loads. */
export function stepLoad(model: Model, by: 1 | -1): Step {
  const { query } = model.place;
  const { loads = [] } = snapshotOf(model.page, "tab")?.loads ?? {};
  if (query.screen !== "tab") return [model];
  const index = loads.findIndex(({ id, current }) => (query.load ? id === query.load : current));
  const load = loads[index < 0 ? 0 : index + by];
  return load ? visit(model, placeAt({ ...query, load: load.current ? undefined : load.id })) : [model];
}
