import logo from "./icon.svg";

const ring = "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5z";

const outlines = {
  check: `${ring}M5.4 8.2l1.8 1.8 3.4-3.8`,
  clock: `${ring}M8 4.8V8l2.2 1.4`,
  minus: `${ring}M5.5 8h5`,
  question: `${ring}M6.3 6.4a1.75 1.75 0 1 1 2.4 1.6c-.5.3-.7.5-.7 1M8 11.3v.01`,
  barred: `${ring}M3.6 12.4l8.8-8.8`,
  cross: "M5.4 1.8h5.2l3.6 3.6v5.2l-3.6 3.6H5.4l-3.6-3.6V5.4zM6 6l4 4M10 6l-4 4",
  warning: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.01",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  stop: "M3.5 3.5h9v9h-9z",
  exit: "M6.5 2.5h-4v11h4M10.5 5l3 3-3 3M13.5 8h-7",
  turning: "M13.5 8a5.5 5.5 0 1 1-1.8-4.1L13.5 5.5M13.5 2.2v3.3h-3.3",
  dots: "M3 8h.5M7.75 8h.5M12.5 8h.5",
  unplugged:
    "M2 2l12 12M1.5 6.3a9.5 9.5 0 0 1 2.6-1.8M7.5 3.6a9.5 9.5 0 0 1 7 2.7M4.2 9.2a5.7 5.7 0 0 1 2.8-1.5M8 12.5v.01",
  crown: "M2.5 12.5h11l1-8-3.7 2.7L8 3 5.2 7.2 1.5 4.5z",
  pulse: "M1.5 8h3l2-4.5 3 9 2-4.5h3",
  copy: "M5.5 5.5h8v8h-8zM10.5 5.5v-3h-8v8h3",
  plus: "M8 3v10M3 8h10",
  close: "M4 4l8 8M12 4l-8 8",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9a4.5 4.5 0 0 0 0-9zM10.4 10.4l3.3 3.3",
  play: "M4.5 2.8v10.4L13 8z",
  undo: "M5.5 3L2.5 6l3 3M2.5 6H10a3.5 3.5 0 0 1 0 7H7",
  download: "M8 2v8.5M4.5 7L8 10.5 11.5 7M2.5 13.5h11",
  sliders: "M2 5h12M2 11h12M5.5 3v4M10.5 9v4",
  up: "M8 13V3M4 7l4-4 4 4",
  down: "M8 3v10M4 9l4 4 4-4",
};
export type IconName = keyof typeof outlines;

export const Icon = ({ name }: { name: IconName }) => (
  <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
    <path d={outlines[name]} />
  </svg>
);

export const Logo = () => <img class="logo" src={new URL(logo, import.meta.url).href} alt="" />;
