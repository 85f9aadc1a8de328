// What the browser remembers. Where it refuses to, values last as long as the page.

function store(area) {
  const fallback = new Map();
  return {
    get(name, otherwise = null) {
      try {
        return fallback.get(name) ?? JSON.parse(globalThis[area].getItem(`citewell.${name}`)) ?? otherwise;
      } catch {
        return otherwise;
      }
    },
    set(name, value) {
      fallback.delete(name);
      try {
        if (value === null) globalThis[area].removeItem(`citewell.${name}`);
        else globalThis[area].setItem(`citewell.${name}`, JSON.stringify(value));
      } catch {
        fallback.set(name, value);
      }
    },
    clear() {
      fallback.clear();
      try {
        const names = Object.keys(globalThis[area]).filter((name) => name.startsWith("citewell."));
        for (const name of names) globalThis[area].removeItem(name);
      } catch {
        // Then nothing was stored.
      }
    },
  };
}

export const preferences = store("localStorage");
export const tabMemory = store("sessionStorage");

/**
 * Keeps what is typed into a field across reloads.
 * @template {HTMLInputElement | HTMLTextAreaElement} Field
 * @param {Field} field
 */
export function keepDraft(field, name, initial = "") {
  field.value = tabMemory.get(`draft.${name}`, initial);
  field.addEventListener("input", () => tabMemory.set(`draft.${name}`, field.value));
  return field;
}

export function draftOf(name) {
  return tabMemory.get(`draft.${name}`);
}

export function dropDraft(name) {
  tabMemory.set(`draft.${name}`, null);
}
