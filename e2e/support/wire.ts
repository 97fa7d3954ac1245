import { connect } from "node:net";
import { until } from "./wait.ts";

/** A TCP connection to a test's server, for what `fetch` and `WebSocket` will not do: stall, and never read. */
export class Wire {
  heard = "";
  readonly socket;

  constructor(port: number, request: string, headers: Record<string, string | number>) {
    this.socket = connect(port, "127.0.0.1").on("error", () => {});
    this.socket.on("data", (data) => {
      this.heard += data.toString("latin1");
    });
    const lines = Object.entries({ host: "127.0.0.1", ...headers }).map(([name, value]) => `${name}: ${value}\r\n`);
    this.socket.write(`${request} HTTP/1.1\r\n${lines.join("")}\r\n`);
  }

  static async webSocket(port: number, room: string) {
    const wire = new Wire(port, `GET /api/rooms/${room}/socket`, {
      connection: "upgrade",
      upgrade: "websocket",
      "sec-websocket-version": 13,
      "sec-websocket-key": Buffer.alloc(16).toString("base64"),
    });
    await wire.until(" 101 ");
    return wire;
  }

  /** One text frame of under 64 KiB, with a mask of zeros. */
  send(frame: object) {
    const text = Buffer.from(JSON.stringify(frame).padEnd(126));
    this.socket.write(Buffer.concat([Buffer.of(0x81, 0xfe, text.length >> 8, text.length & 255, 0, 0, 0, 0), text]));
  }

  until(text: string) {
    return until(
      () => `${text} after ${this.heard.slice(-300)}`,
      () => this.heard.includes(text) && this.heard,
    );
  }

  [Symbol.dispose]() {
    this.socket.destroy();
  }
}
