// Controls and states that several pages share.

import { messageOf } from "./api.js";
import { fill, h, randomId } from "./dom.js";
import { t } from "./i18n.js";
import { icon } from "./icons.js";

const TOAST_MS = 8000;

export function toast(message) {
  const note = h("p.toast", message);
  document.getElementById("toasts").append(note);
  setTimeout(() => note.remove(), TOAST_MS);
}

/** An event handler that ignores a second press while it works, and shows its failure in `problem` or a toast. */
export function action(work, problem) {
  return async (event) => {
    event.preventDefault();
    const control = event.currentTarget;
    if (control.ariaBusy) return;
    control.ariaBusy = "true";
    problem?.replaceChildren();
    try {
      await work(event);
    } catch (error) {
      if (error.name === "AbortError") return;
      if (problem?.isConnected) fill(problem, icon("alert"), messageOf(error));
      else toast(messageOf(error));
    } finally {
      control.ariaBusy = null;
    }
  };
}

export function problemLine() {
  return h("p.problem", { role: "alert" });
}

export function iconButton(name, label, onclick, id) {
  return h("button.icon-button", { type: "button", title: label, "aria-label": label, onclick, id }, icon(name));
}

export function field(label, control, hint) {
  return h("label.field", h("span.field-label", label), control, hint && h("span.hint", hint));
}

export function toggle(checkbox, label, hint) {
  return h("label.toggle", checkbox, h("span", label, hint && h("span.hint", hint)));
}

export function select(choices, chosen, properties = {}) {
  return h(
    "select",
    properties,
    choices.map(([value, label]) => h("option", { value, selected: value === chosen }, label)),
  );
}

export function emptyState(iconName, title, text, ...actions) {
  return h("div.empty", h("span.empty-icon", icon(iconName)), h("h2", title), text && h("p", text), actions);
}

export function failureState(error, instead, retry) {
  const title = t({ 401: "key.title", 403: "error.forbidden", 404: "error.not_found" }[error.status] ?? "error.title");
  const again = instead ?? h("button.button", { onclick: retry }, t("common.retry"));
  return h(
    "div",
    { role: "alert" },
    emptyState(error.status === 401 ? "key" : "alert", title, messageOf(error), again),
  );
}

export function notice(tone, iconName, title, text, ...actions) {
  const words = h("div.notice-words", h("strong", title), text && h("p", text));
  return h(`div.notice.${tone}`, icon(iconName), words, actions);
}

export function skeleton() {
  return h(
    "div.skeleton",
    { "aria-hidden": "true" },
    Array.from({ length: 7 }, () => h("span")),
  );
}

/** A button that opens a list of [label, hint, work] actions. */
export function menu(button, items) {
  const list = h("div.menu", { popover: true, id: `menu-${randomId()}` });
  const entry = ([label, hint, work]) => {
    const choose = () => {
      list.hidePopover();
      return work();
    };
    return h("button", { type: "button", onclick: action(choose) }, label, hint && h("span.hint", hint));
  };
  list.addEventListener("beforetoggle", () => {
    const { bottom, right } = button.getBoundingClientRect();
    list.style.setProperty("--top", `${bottom + scrollY}px`);
    list.style.setProperty("--right", `${right}px`);
  });
  button.setAttribute("popovertarget", list.id);
  return [button, fill(list, items.filter(Boolean).map(entry))];
}

/** A modal form. It stays open, with the cause, if `submit` fails. Resolves to whether it was submitted. */
export function dialog({ title, body, confirm, danger = false, submit = () => {} }) {
  const problem = problemLine();
  const box = h("dialog", { "aria-label": title });
  const onsubmit = action(async () => {
    await submit();
    box.close("submitted");
  }, problem);
  const buttons = h(
    "div.buttons",
    h("button.button", { type: "button", onclick: () => box.close() }, t("common.cancel")),
    h(`button.button.${danger ? "danger" : "primary"}`, confirm),
  );
  document.body.append(fill(box, h("form.stack", { onsubmit }, h("h2", title), body, problem, buttons)));
  box.showModal();
  return new Promise((resolve) => {
    const close = () => box.close();
    addEventListener("hashchange", close);
    box.addEventListener("close", () => {
      removeEventListener("hashchange", close);
      box.remove();
      resolve(box.returnValue === "submitted");
    });
  });
}

export function confirmDeletion(title, text, submit) {
  return dialog({ title, body: h("p.muted", text), confirm: t("common.delete"), danger: true, submit });
}

/** A list that grows a page at a time. `load(token)` resolves to [items, next token]. */
export async function pagedList(load, whenEmpty) {
  const list = h("ul.rows");
  let token = "";
  const loadMore = async () => {
    let items;
    do [items, token] = await load(token);
    while (token && !items.length);
    list.append(...items);
    more.hidden = !token;
  };
  const more = h("button.button.more", { onclick: action(loadMore) }, t("common.more"));
  await loadMore();
  return list.children.length ? h("div", list, more) : whenEmpty;
}
