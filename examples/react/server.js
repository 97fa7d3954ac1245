// Serves the app, and signs its tokens with no request to Tabwatch.
import { createServer } from "node:http";
import { SignJWT } from "jose";
import sirv from "sirv";

const secret = process.env.TABWATCH_TOKEN_SECRET?.trim();
if (!secret) {
  console.error("Set TABWATCH_TOKEN_SECRET to the secret that Tabwatch was started with.");
  process.exit(1);
}

const signToken = (user) =>
  new SignJWT({ room: "notes", can: ["lead", "emit", "peers"] })
    .setProtectedHeader({ alg: "HS256" })
    .setSubject(user)
    .setIssuedAt()
    .setExpirationTime("1h")
    .sign(new TextEncoder().encode(secret));

const server = createServer();

async function startVite() {
  const vite = await import("vite");
  return (await vite.createServer({ server: { middlewareMode: true, hmr: { server } } })).middlewares;
}
const serveApp = process.argv.includes("--dev") ? await startVite() : sirv("dist");

server.on("request", async (request, response) => {
  if (request.url !== "/token") return serveApp(request, response);
  // A real backend takes the user from its session, and checks that they may be in the room.
  response.writeHead(200, { "cache-control": "no-store" }).end(await signToken("ada"));
});

const port = process.env.PORT ?? 7422;
server.listen(port, "127.0.0.1", () => console.log(`Open http://127.0.0.1:${port}`));
