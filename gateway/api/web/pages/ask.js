// The first page: a question, how deep to go and where to look.

import { ApiError, get, listBases, post } from "../lib/api.js";
import { fill, h, randomId } from "../lib/dom.js";
import { count, t } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { link } from "../lib/routes.js";
import { dropDraft, keepDraft, preferences } from "../lib/storage.js";
import { action, problemLine } from "../lib/widgets.js";
import { runRow } from "./history.js";
import { moreOptions } from "./options.js";

const RECENT_RUNS = 4;
const DEFAULTS = { depth: "DEPTH_STANDARD", mode: "MODE_REPORT", web: true, bases: [] };

export async function startRun(request) {
  // A conversation of its own lists the run with its follow-ups.
  const conversation_id = request.conversation_id || randomId();
  const { run } = await post("runs", { ...request, conversation_id, request_id: randomId() });
  location.hash = link.run(run.id);
}

function segmented(name, values, chosen) {
  const choice = (value) => {
    const input = h("input", { type: "radio", name, value, checked: value === chosen });
    return h("label", { title: t(`${value}.hint`) }, input, h("span", t(value)));
  };
  return h("div.segmented", { role: "radiogroup", "aria-label": t(`ask.${name}`) }, values.map(choice));
}

function sourceChips(bases, chosen) {
  const chip = (name, value, checked, iconName, label, title) =>
    h(
      "label.chip",
      { title },
      h("input", { type: "checkbox", name, value, checked }),
      icon(iconName),
      h("span", label),
    );
  return [
    chip("web", "on", chosen.web, "globe", t("ask.web")),
    bases.map(({ name, document_count }) =>
      chip("base", name, chosen.bases.includes(name), "books", name, count("document", document_count)),
    ),
    h("a.chip.add", { href: link.library() }, icon("plus"), t("ask.add_documents")),
  ];
}

function choicesOf(form) {
  const data = new FormData(form);
  return { depth: data.get("depth"), mode: data.get("mode"), web: data.has("web"), bases: data.getAll("base") };
}

function composer(bases, chosen) {
  const question = keepDraft(
    h("textarea", { required: true, rows: 3, placeholder: t("ask.placeholder"), "aria-label": t("ask.question") }),
    "question",
  );
  const problem = problemLine();
  const options = moreOptions();
  const submit = async () => {
    const { depth, mode, web, bases: knowledge_bases } = choicesOf(form);
    if (!web && !knowledge_bases.length) throw new ApiError(400, t("ask.no_source"));
    const { scope, ...more } = await options.values();
    await startRun({
      question: question.value.trim(),
      depth,
      mode,
      ...more,
      scope: { web, knowledge_bases, ...scope },
    });
    dropDraft("question");
  };
  const form = h(
    "form",
    { onsubmit: action(submit, problem) },
    h(
      "div.composer",
      question,
      h(
        "div.composer-row",
        segmented("depth", ["DEPTH_QUICK", "DEPTH_STANDARD", "DEPTH_DEEP"], chosen.depth),
        segmented("mode", ["MODE_REPORT", "MODE_ANSWER"], chosen.mode),
        h("button.button.primary", t("ask.submit"), icon("arrow")),
      ),
      h(
        "div.composer-sources",
        { role: "group", "aria-label": t("ask.sources") },
        h("span.eyebrow", t("ask.sources")),
        sourceChips(bases, chosen),
      ),
    ),
    problem,
    options.element,
  );
  const changed = () => options.fit(choicesOf(form));
  form.addEventListener("change", (event) => {
    // Picking one's own documents turns the web off, as it does everywhere else, until it is asked for again.
    if (event.target.name === "base" && event.target.checked && choicesOf(form).bases.length === 1)
      form.elements.web.checked = false;
    preferences.set("ask", choicesOf(form));
    changed();
  });
  question.addEventListener("keydown", (event) => {
    // Safari ends a composition before it reports the Enter that ended it, which it marks with 229.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
    event.preventDefault();
    form.requestSubmit();
  });
  changed();
  return form;
}

function recentRuns(runs) {
  const heading = h(
    "div.list-heading",
    h("h2.eyebrow", t("ask.recent")),
    h("a", { href: link.history() }, t("ask.all_runs")),
  );
  return h(
    "section.recent",
    heading,
    h(
      "ul.rows",
      runs.map((run) => runRow(run)),
    ),
  );
}

function howItWorks() {
  const step = (name) => h("li", h("h2", t(`how.${name}`)), h("p", t(`how.${name}.text`)));
  return h("ol.how", ["search", "write", "check"].map(step));
}

export async function askPage(main, route, signal) {
  const [bases, { runs }] = await Promise.all([listBases(signal), get("runs", { page_size: RECENT_RUNS }, signal)]);
  const chosen = { ...DEFAULTS, ...preferences.get("ask") };
  if (route.query.has("base")) Object.assign(chosen, { web: false, bases: [route.query.get("base")] });
  fill(
    main,
    h(
      "div.page.ask",
      h("h1", t("ask.title"), h("mark", t("ask.title_mark"))),
      h("p.lede", t("ask.lede")),
      composer(bases, chosen),
      runs.length ? recentRuns(runs) : howItWorks(),
    ),
  );
  if (document.activeElement.id !== "language") main.querySelector("textarea").focus({ preventScroll: true });
}
