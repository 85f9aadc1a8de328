// Line icons on a grid of 20 by 20.

import { svg } from "./dom.js";

const RING = "M10 3a7 7 0 1 0 0 14 7 7 0 0 0 0-14z";
const PATHS = {
  alert: `${RING}M10 6.5v4.2M10 13.5v.1`,
  arrow: "M4 10h12M11 5l5 5-5 5",
  books: "M3.5 4h3.5v12.5H3.5zM7 6h3.5v10.5H7M11 6.5l3.2-.8 2.8 10-3.2.9z",
  check: "M4.5 10.5l3.5 3.5 7.5-8",
  clock: `${RING}M10 6v4l2.8 1.8`,
  close: "M5 5l10 10M15 5L5 15",
  down: "M5.5 8l4.5 4.5L14.5 8",
  download: "M10 3v9.5M6 9l4 4 4-4M4 16.5h12",
  external: "M8 5H4.5v10.5H15V12M11 4h5v5M16 4l-7 7",
  file: "M5 3h6.5L15 6.5V17H5zM11 3v4h4",
  globe: `${RING}M3 10h14M10 3c-3.6 4-3.6 10 0 14 3.6-4 3.6-10 0-14`,
  key: "M7 9.5a3.5 3.5 0 1 0 0 7 3.5 3.5 0 0 0 0-7zM9.5 10.5L16 4M13.5 6.5l2.2 2.2",
  moon: "M16.5 11.8A6.8 6.8 0 0 1 8.2 3.5a6.8 6.8 0 1 0 8.3 8.3z",
  more: "M4.5 10h.6M9.7 10h.6M14.9 10h.6",
  plus: "M10 4.5v11M4.5 10h11",
  search: "M9 3.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11zM13 13l4 4",
  split: "M10 17v-6L4.5 4.5M10 11l5.5-6.5M4 8V4h4M16 8V4h-4",
  stop: "M5.5 5.5h9v9h-9z",
  sun: "M10 7a3 3 0 1 0 0 6 3 3 0 0 0 0-6zM10 2.5V4M10 16v1.5M2.5 10H4M16 10h1.5M4.7 4.7l1 1M14.3 14.3l1 1M4.7 15.3l1-1M14.3 5.7l1-1",
  trash: "M4 6h12M8 6V3.5h4V6M5.5 6l.7 10.5h7.6L14.5 6",
  up: "M5.5 12L10 7.5l4.5 4.5",
  upload: "M10 13V3.5M6 7l4-4 4 4M4 16.5h12",
};

export function icon(name) {
  return svg("svg.icon", { viewBox: "0 0 20 20", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
}
