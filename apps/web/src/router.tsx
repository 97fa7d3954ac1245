import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { root } from "./server.ts";

export type Route = { screen: "rooms" } | { screen: "room"; room: string } | { screen: "demo" } | { screen: "unknown" };

export const roomsUrl = root.href;
export const demoUrl = `${root}demo`;
export const roomUrl = (room: string) => `${root}rooms/${room}`;

function currentRoute(): Route {
  const path = location.pathname.slice(root.pathname.length).replace(/\/+$/, "");
  if (path === "") return { screen: "rooms" };
  if (path.toLowerCase() === "demo") return { screen: "demo" };
  // Of the characters in a room's name, only these two are ever escaped.
  const room = /^rooms\/([^/]+)$/i.exec(path)?.[1]?.replace(/%3A|%40/gi, decodeURIComponent);
  return room ? { screen: "room", room } : { screen: "unknown" };
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const follow = () => setRoute(currentRoute());
    addEventListener("popstate", follow);
    return () => removeEventListener("popstate", follow);
  }, []);
  return route;
}

export function useTitle(title: string) {
  useEffect(() => {
    document.title = `${title} · Tabwatch`;
  }, [title]);
}

/** A link to another screen, followed without loading the page again. */
export function Link(props: { href: string; class?: string; children: ComponentChildren }) {
  function follow(event: MouseEvent) {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    if (props.href !== location.href) history.pushState(null, "", props.href);
    dispatchEvent(new PopStateEvent("popstate"));
    scrollTo(0, 0);
  }
  return (
    <a href={props.href} class={props.class} onClick={follow}>
      {props.children}
    </a>
  );
}
