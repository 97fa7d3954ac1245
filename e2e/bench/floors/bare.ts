// The least that a server can do with the same frames: parse them, and answer each room's first tab.
const rooms = new Set<string>();

Bun.serve<{ leads: boolean }>({
  hostname: "127.0.0.1",
  port: process.env.PORT,
  fetch(request, server) {
    const data = { leads: !rooms.has(request.url) };
    rooms.add(request.url);
    return server.upgrade(request, { data }) ? undefined : new Response("ready");
  },
  websocket: {
    message(socket, text) {
      const { t, seq } = JSON.parse(text as string);
      if (t === "hello") socket.send(JSON.stringify({ t: "welcome", beatMs: 1000 }));
      else if (socket.data.leads) socket.send(JSON.stringify({ t: "ack", seq }));
    },
  },
});
console.log("listening");
