// The ways to ask for a change to a finished report. `refine(request)` starts one.

import { h } from "../lib/dom.js";
import { count, t } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { dropDraft, keepDraft } from "../lib/storage.js";
import { action, dialog, field, problemLine } from "../lib/widgets.js";

const ON_SELECTION = ["EXPAND", "POLISH", "SHORTEN", "SUPPLEMENTARY_SEARCH", "VERIFY"].map(
  (name) => `REFINE_ACTION_${name}`,
);
const EDGE_PX = 8;

export function refineButtons(refine, more) {
  const button = (name) =>
    h("button.button.small", { type: "button", onclick: action(() => refine({ action: name, ...more() })) }, t(name));
  return h("div.refine-buttons", { role: "group", "aria-label": t("refine.title") }, ON_SELECTION.map(button));
}

/** A bar that appears under text selected in the article, for as long as `allowed()`. */
export function selectionBar(article, { refine, allowed }, signal) {
  let selected = [];
  const size = h("span.hint");
  const wish = h("input", { placeholder: t("refine.wish"), "aria-label": t("refine.wish") });
  const start = async (request) => {
    await refine(request);
    getSelection().removeAllRanges();
    wish.value = "";
    choose([]);
  };
  const buttons = refineButtons(start, () => ({
    selection: { sentence_ids: selected },
    instruction: wish.value.trim(),
  }));
  const bar = h("div.selection-bar", { hidden: true }, buttons, h("div.wish", wish, size));
  const choose = (ids) => {
    selected = ids;
    article.flag("selected", ids);
    bar.hidden = !ids.length;
  };
  let [pressedBar, dragging] = [false, false];
  const update = () => {
    // Using the bar takes the browser's selection away, but not ours.
    if (dragging || pressedBar || bar.contains(document.activeElement)) return;
    const range = !getSelection().isCollapsed && allowed() && getSelection().getRangeAt(0);
    choose(range ? article.sentencesIn(range) : []);
    if (bar.hidden) return;
    size.textContent = count("sentence", selected.length);
    const [box, frame] = [
      article.nodeOf(selected.at(-1)).getBoundingClientRect(),
      bar.offsetParent.getBoundingClientRect(),
    ];
    bar.style.setProperty("--top", `${box.bottom - frame.top + EDGE_PX}px`);
  };
  const release = () => {
    dragging = false;
    update();
  };
  const listeners = {
    selectionchange: update,
    pointerdown(event) {
      pressedBar = bar.contains(event.target);
      dragging = event.pointerType === "mouse";
    },
    pointerup: release,
    pointercancel: release,
    keydown(event) {
      pressedBar = false;
      if (event.key === "Escape") choose([]);
    },
  };
  for (const [name, listener] of Object.entries(listeners)) document.addEventListener(name, listener, { signal });
  return bar;
}

/** One field for a further question, which becomes a section of this report or a run of its own. */
export function furtherQuestion(runId, { addSection, followUp }) {
  const problem = problemLine();
  const input = keepDraft(h("input", { required: true, autocomplete: "off" }), `${runId}.further`);
  const onsubmit = action(async ({ submitter }) => {
    await (submitter.name === "section" ? addSection : followUp)(input.value.trim());
    dropDraft(`${runId}.further`);
    input.value = "";
  }, problem);
  const buttons = [
    h("button.button.primary", t("refine.follow_up"), icon("arrow")),
    addSection && h("button.button", { name: "section" }, icon("plus"), t("refine.add_section")),
  ];
  return h("form.further.stack", { onsubmit }, field(t("refine.further"), input), problem, h("div.buttons", buttons));
}

export function editReport(runId, report, refine) {
  const name = `${runId}.edit.${report.version}`;
  const editor = keepDraft(h("textarea.mono", { rows: 20, required: true }), name, report.markdown);
  const submit = () => refine({ action: "REFINE_ACTION_SYNC", markdown: editor.value });
  return dialog({
    title: t("refine.edit"),
    body: field(t("refine.edit_text"), editor),
    confirm: t("refine.save"),
    submit,
  });
}

export function finishReport(refine) {
  const submit = () => refine({ action: "REFINE_ACTION_FINISH" });
  return dialog({
    title: t("refine.finish"),
    body: h("p.muted", t("refine.finish_text")),
    confirm: t("refine.finish"),
    submit,
  });
}
