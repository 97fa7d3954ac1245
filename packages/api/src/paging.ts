/** Every page of a list: `for await (const { rooms } of pages((after) => api.listRooms({ after })))`. */
export async function* pages<Page extends { next: string | null }>(
  getPage: (after: string | undefined) => Promise<Page>,
): AsyncGenerator<Page, void> {
  let after: string | undefined;
  do {
    const page = await getPage(after);
    yield page;
    after = page.next ?? undefined;
  } while (after !== undefined);
}
