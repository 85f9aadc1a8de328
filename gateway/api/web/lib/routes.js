// Addresses within the page. They live in the fragment, so the server has one page to serve.

function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

export function currentRoute() {
  const [path, query] = location.hash.replace(/^#\/?/, "").split("?");
  const [section, id = ""] = path.split("/").map(decoded);
  return { section, id, query: new URLSearchParams(query) };
}

export const link = {
  ask: () => "#/",
  history: () => "#/runs",
  run: (id, query) => `#/runs/${encodeURIComponent(id)}${query ? `?${new URLSearchParams(query)}` : ""}`,
  library: () => "#/library",
  base: (name) => `#/library/${encodeURIComponent(name)}`,
};

/** Records part of the page's state in its address, for a reload or a shared link. An empty value is removed. */
export function remember(values) {
  const { query } = currentRoute();
  for (const [name, value] of Object.entries(values)) {
    if (value) query.set(name, value);
    else query.delete(name);
  }
  history.replaceState(null, "", `${location.hash.split("?")[0]}${String(query) && `?${query}`}`);
}
