import { render } from "preact";
import icon from "./icon.svg";
import "./styles.css";

render(<img src={new URL(icon, import.meta.url).href} alt="Tabwatch" />, document.body);
