import { useErrorBoundary } from "preact/hooks";
import { Notice, ReloadButton } from "./parts/notice.tsx";
import { TopBar } from "./parts/top-bar.tsx";
import { Link, roomsUrl, useRoute } from "./router.tsx";
import { LazyDemo } from "./screens/lazy-demo.tsx";
import { Room } from "./screens/room.tsx";
import { Rooms } from "./screens/rooms.tsx";
import { SignIn } from "./session/sign-in.tsx";
import { SessionContext, useSessionState } from "./session/use-session.ts";

function Screen() {
  const route = useRoute();
  switch (route.screen) {
    case "rooms":
      return <Rooms />;
    case "room":
      return <Room key={route.room} room={route.room} />;
    case "demo":
      return <LazyDemo />;
    case "unknown":
      return (
        <Notice title="There is no such page">
          <Link href={roomsUrl}>See the rooms</Link>
        </Notice>
      );
  }
}

export function App() {
  const { state, signIn, signOut, expire } = useSessionState();
  const [crash] = useErrorBoundary(reportError);

  if (crash) {
    return (
      <Notice title="The dashboard failed">
        <p>{String(crash)}</p>
        <ReloadButton />
      </Notice>
    );
  }
  switch (state.name) {
    case "checking":
      return <p class="boot">{state.outage ? `Waiting for the server (${state.outage})…` : "Loading…"}</p>;
    case "signed-out":
      return <SignIn problem={state.problem} signIn={signIn} />;
    case "signed-in":
      return (
        <SessionContext.Provider value={{ ...state.session, signOut, expire }}>
          <TopBar />
          <main>
            <Screen />
          </main>
        </SessionContext.Provider>
      );
  }
}
