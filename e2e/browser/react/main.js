import { hydrateRoot } from "react-dom/client";
import { strictApp } from "./app.js";

window.tokenCalls = [];
const { url, token } = document.querySelector("main").dataset;
const fetchToken = (count) => window.tokenCalls.push(count) && token;
window.root = hydrateRoot(document.querySelector("main"), strictApp({ url, fetchToken }));
