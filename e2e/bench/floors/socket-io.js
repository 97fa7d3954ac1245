// Presence as it is usually written: Socket.IO on Node, with a map of tabs.
import { createServer } from "node:http";
import { Server } from "socket.io";

const http = createServer();
const io = new Server(http, { transports: ["websocket"] });
const present = new Map();

io.on("connection", (socket) => {
  const { room } = socket.handshake.query;
  const { tab, url, labels } = socket.handshake.auth;
  const leads = !io.sockets.adapter.rooms.has(room);
  socket.join(room);
  const entry = { room, url, labels, lastBeatAt: Date.now() };
  present.set(tab, entry);
  socket.on("beat", ({ seq }) => {
    entry.lastBeatAt = Date.now();
    if (leads) socket.emit("ack", { t: "ack", seq });
  });
  socket.on("disconnect", () => present.delete(tab));
  socket.emit("welcome", { t: "welcome", beatMs: 1000 });
});
http.listen({ host: "127.0.0.1", port: Number(process.env.PORT), backlog: 4096 }, () => console.log("listening"));
