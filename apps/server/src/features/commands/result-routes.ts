// A command's `Blob` travels over HTTP, so that it never holds up the beats on the socket.
import { identity, identityHeader, maxBlobBytes, parseAs } from "@tabwatch/protocol";
import { ApiError } from "../../base/api-error.ts";
import type { DatabaseError } from "../../db/database.ts";
import { hashIdentity } from "../../gateway/identity.ts";
import { mayLookUpTab, tooManyLookUps, tooManyMessages } from "../../gateway/rate.ts";
import { answerJson, outgoing } from "../../http/outgoing.ts";
import { route } from "../../http/route.ts";
import { findBlob, storeBlob } from "./blobs.ts";
import { commandIdOf, noSuchCommand, readCommand } from "./routes.ts";

const foreignKeyViolation = "23503";

/** A tab chose the type, so the content must never run as a page of this origin. */
const inert = { "content-disposition": "attachment", "content-security-policy": "sandbox; default-src 'none'" };

function noBlob(): never {
  throw new ApiError(404, "no-result", "The tab did not upload its Blob, or it has just been removed.");
}

export const resultRoutes = [
  route({
    name: "uploadResult",
    summary: "Upload a command's Blob, as the request's body",
    method: "POST",
    path: "/api/rooms/:room/commands/:id/upload",
    access: "tab",
    bodyLimit: { name: "maxBlobBytes", bytes: maxBlobBytes },
    rawBody: "application/octet-stream",
    answer: null,
    statuses: [204],
    async handle({ c, database, engine, gateway, room, incoming }) {
      const id = commandIdOf(c);
      const [tab, load, secret] = c.req.header(identityHeader)?.split(" ") ?? [];
      const sender = hashIdentity(room, parseAs(identity, { tab, load, secret }));
      const within = engine.step((presence, now) => presence.charge(sender, { requests: 1 }, now));
      if (within === false) throw tooManyMessages();
      if (within === null && !mayLookUpTab()) throw tooManyLookUps();
      await engine.recall({ room, tabs: [sender.tab], command: id });
      if (!engine.step((presence) => presence.awaitsResult(sender, id))) throw noSuchCommand();
      const size = await storeBlob(database, { room, id }, await incoming.bytes()).catch((error: DatabaseError) => {
        // The command was erased during the upload.
        throw error.sqlState === foreignKeyViolation ? noSuchCommand() : error;
      });
      gateway.uploads.note({ room, id }, size);
    },
  }),
  route({
    name: "getResult",
    summary: "Fetch an answered command's Blob, or else its value",
    method: "GET",
    path: "/api/rooms/:room/commands/:id/result",
    access: "observer",
    answer: null,
    statuses: [200],
    media: ["*/*"],
    async handle({ c, database, engine, room }) {
      const { id, outcome, value, blob } = await readCommand(engine, room, commandIdOf(c), 0);
      if (outcome !== "answered") throw new ApiError(404, "no-result", `The command has no result: it is ${outcome}.`);
      if (!blob) return answerJson(c, value);
      const { size, read } = (await findBlob(database, { room, id })) ?? noBlob();
      const content = await outgoing(c.req.raw, "blob", size, async () => (await read()) ?? noBlob());
      const { type } = value as { type: string };
      const contentType = /^[\w.+-]+\/[ -~]+$/.test(type) ? type : "application/octet-stream";
      return c.body(content, 200, { "content-type": contentType, ...inert });
    },
  }),
];
