// Calls the gateway's HTTP routes.

import { t } from "./i18n.js";
import { tabMemory } from "./storage.js";

export class ApiError extends Error {
  /** `status` is the HTTP status, or 0 if the server was not reached. */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** What to tell the user of an error. One that is the page's own fault also goes to the console. */
export function messageOf(error) {
  if (!(error instanceof ApiError)) console.error(error);
  return error.message;
}

let askForKey = async () => "";
let keyPrompt = null;

/** `ask(refused)` resolves to a key, or to "" if the user gives none. */
export function onUnauthenticated(ask) {
  askForKey = ask;
}

export const apiKey = {
  get: () => tabMemory.get("key", ""),
  set: (key) => tabMemory.set("key", key || null),
};

/** A template tag that escapes what is put into a route. */
export function path(parts, ...values) {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

async function errorOf(response) {
  const body = await response.json().catch(() => null);
  // The server's advice names flags and URLs, which the page does not have.
  if (body?.error?.details?.[0]?.reason === "NO_PROVIDER") return new ApiError(response.status, t("error.no_provider"));
  return new ApiError(response.status, body?.error?.message || t("error.status", { status: response.status }));
}

/** Resolves to a successful Response. On a 401 it asks for a key, once for all calls under way, and tries again. */
export async function send(method, route, { query = {}, json, body, signal } = {}) {
  const parameters = String(new URLSearchParams(Object.entries(query).filter(([, value]) => value)));
  for (;;) {
    const key = apiKey.get();
    const headers = key ? { Authorization: `Bearer ${key}` } : {};
    if (json || body) headers["Content-Type"] = json ? "application/json" : "application/octet-stream";
    const options = { method, headers, signal, cache: "no-store", body: json ? JSON.stringify(json) : body };
    const response = await fetch(`v1/${route}${parameters && `?${parameters}`}`, options).catch((error) => {
      throw signal?.aborted ? error : new ApiError(0, t("error.unreachable"));
    });
    if (response.ok) return response;
    if (response.status !== 401) throw await errorOf(response);
    if (key !== apiKey.get()) continue;
    keyPrompt ??= askForKey(Boolean(key)).finally(() => (keyPrompt = null));
    const given = await keyPrompt;
    if (!given) throw new ApiError(401, t("key.needed"));
    apiKey.set(given);
  }
}

export async function get(route, query, signal) {
  return (await send("GET", route, { query, signal })).json();
}

export async function post(route, json = {}) {
  return (await send("POST", route, { json })).json();
}

export async function listBases(signal) {
  const bases = [];
  let page = {};
  do {
    page = await get("knowledge-bases", { page_size: 1000, page_token: page.next_page_token }, signal);
    bases.push(...page.knowledge_bases);
  } while (page.next_page_token);
  return bases;
}

/** Saves a reply as a file. A plain link would not carry the key. */
export async function download(route, query) {
  const response = await send("GET", route, { query });
  const name = response.headers.get("Content-Disposition")?.match(/filename\*=UTF-8''([^;]+)/i)?.[1];
  const anchor = document.createElement("a");
  anchor.download = decodeURIComponent(name ?? "report");
  anchor.href = URL.createObjectURL(await response.blob());
  anchor.click();
  setTimeout(() => URL.revokeObjectURL(anchor.href), 60_000);
}
