import { spawn } from "node:child_process";
import { roomSegment } from "@tabwatch/protocol";
import type { Command } from "commander";
import { connect } from "../base/client.ts";
import { Failure } from "../base/exit.ts";
import { addCommand, type JsonOption } from "../base/options.ts";
import { printJson, printLines, say } from "../output/streams.ts";
import { plain } from "../output/text.ts";

function openInBrowser(url: string) {
  const opener = process.platform === "darwin" ? "open" : "xdg-open";
  spawn(opener, [url], { stdio: "ignore", detached: true })
    .on("error", () => say(`Cannot run ${opener}, so open the link yourself.`))
    .unref();
}

export function addUi(program: Command) {
  addCommand(program, "ui [room]", "print a link that signs in to the dashboard once", [
    "tabwatch ui",
    "tabwatch ui dev --open",
  ])
    .option("--open", "also open it in your browser")
    .action(async (room: string | undefined, { json, open }: JsonOption & { open?: boolean }) => {
      if (room === "") throw new Failure("The room's name is empty.");
      const api = connect();
      // The link works once, so it must not lead to a room that this key cannot read.
      if (room) await api.listEvents({ room, last: 0 });
      const { ticket, url } = await api.createTicket();
      const link = new URL(url);
      if (!/^https?:$/.test(link.protocol)) throw new Failure("The server's link is not a web address.");
      if (room) link.pathname += `rooms/${roomSegment(room)}`;
      await (json ? printJson({ ticket, url: link.href }) : printLines([plain(link.href)]));
      if (open) openInBrowser(link.href);
    });
}
