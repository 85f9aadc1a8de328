// The page's own words, and dates and numbers, in the reader's language.

import en from "../strings/en.js";
import zh from "../strings/zh.js";
import { preferences } from "./storage.js";

const STRINGS = { en, zh };
let current = preferences.get("language", navigator.language).startsWith("zh") ? "zh" : "en";

export function language() {
  return current;
}

export function setLanguage(tag) {
  current = tag;
  preferences.set("language", tag);
}

/** A string with its {places} filled. "key.one" is used where `n` is 1. A key that is not known gives "". */
export function t(key, values = {}) {
  const strings = STRINGS[current];
  const text = (Number(values.n) === 1 && strings[`${key}.one`]) || strings[key] || "";
  return text.replace(/\{(\w+)\}/g, (_, name) => values[name]);
}

export function count(noun, n) {
  return t(`count.${noun}`, { n: Number(n).toLocaleString(current) });
}

/** A source's date is a calendar day, which the reader's time zone must not move. */
export function day(timestamp) {
  return new Date(timestamp).toLocaleDateString(current, { dateStyle: "medium", timeZone: "UTC" });
}

export function moment(timestamp) {
  return new Date(timestamp).toLocaleString(current, { dateStyle: "medium", timeStyle: "short" });
}

export function clock(timestamp) {
  return new Date(timestamp).toLocaleTimeString(current, { timeStyle: "medium", hourCycle: "h23" });
}

export function duration(from, to) {
  const seconds = Math.max(1, Math.round((Date.parse(to) - Date.parse(from)) / 1000));
  return seconds < 120 ? t("time.seconds", { n: seconds }) : t("time.minutes", { n: Math.round(seconds / 60) });
}
