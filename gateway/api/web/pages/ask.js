// The first page: a question, how deep to go and where to look.

import { ApiError, apiKey, get, listBases, startOnce } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, t } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { link } from "../lib/routes.js";
import { dropDraft, keepDraft, preferences, tabMemory } from "../lib/storage.js";
import { action, problemLine } from "../lib/widgets.js";
import { keepFresh, runRow } from "./history.js";
import { moreOptions } from "./options.js";
import { tableFields } from "./table.js";

const RECENT_RUNS = 4;
const DEFAULTS = { depth: "DEPTH_STANDARD", mode: "MODE_REPORT", web: true, bases: [] };

export async function startRun(request) {
  // A conversation of its own lists the run with its follow-ups.
  const run = await startOnce("runs", (id) => ({ ...request, conversation_id: request.conversation_id || id }));
  location.hash = link.run(run.id);
}

/** The choices name knowledge bases, so where there are tenants they end with the tab. */
function choiceMemory() {
  return apiKey() ? tabMemory : preferences;
}

function segmented(name, values, chosen, limits = {}) {
  const choice = (value) => {
    const input = h("input", { type: "radio", name, value, checked: value === chosen });
    return h("label", { title: t(`${value}.hint`, limits[value]) }, input, h("span", t(value)));
  };
  return h("div.segmented", { role: "radiogroup", "aria-label": t(`ask.${name}`) }, values.map(choice));
}

function sourceChips(bases, chosen, hasWeb) {
  const chip = (name, value, checked, iconName, label, title) =>
    h(
      "label.chip",
      { title },
      h("input", { type: "checkbox", name, value, checked }),
      icon(iconName),
      h("span", label),
    );
  return [
    hasWeb && chip("web", "on", chosen.web, "globe", t("ask.web")),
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

function composer(bases, chosen, server) {
  const question = keepDraft(
    h("textarea", { required: true, rows: 3, placeholder: t("ask.placeholder"), "aria-label": t("ask.question") }),
    "question",
  );
  const problem = problemLine();
  const options = moreOptions(server);
  const table = tableFields("table");
  const hasWeb = server.providers.length > 0;
  const submit = async () => {
    const { depth, mode, web, bases: knowledge_bases } = choicesOf(form);
    if (!web && !knowledge_bases.length) throw new ApiError(400, t(hasWeb ? "ask.no_source" : "ask.no_base"));
    const { scope, ...more } = await options.values();
    await startRun({
      question: question.value.trim(),
      depth,
      mode,
      ...more,
      table: mode === "MODE_TABLE" ? table.value() : undefined,
      scope: { web, knowledge_bases, ...scope },
    });
    for (const name of ["question", "instructions", "table.rows", "table.columns"]) dropDraft(name);
  };
  const form = h(
    "form",
    { onsubmit: action(submit, problem), autocomplete: "off" },
    h(
      "div.composer",
      question,
      h(
        "div.composer-row",
        segmented("depth", ["DEPTH_QUICK", "DEPTH_STANDARD", "DEPTH_DEEP"], chosen.depth, server.depths),
        segmented("mode", ["MODE_REPORT", "MODE_ANSWER", "MODE_TABLE"], chosen.mode),
        h("button.button.primary", t("ask.submit"), icon("arrow")),
      ),
      h(
        "div.composer-sources",
        { role: "group", "aria-label": t("ask.sources") },
        h("span.eyebrow", t("ask.sources")),
        sourceChips(bases, chosen, hasWeb),
      ),
      table.element,
    ),
    problem,
    options.element,
  );
  const changed = () => {
    const choices = choicesOf(form);
    options.fit(choices);
    table.element.hidden = choices.mode !== "MODE_TABLE";
    table.fit({ hasDocuments: choices.bases.length > 0, hasModel: options.hasModel() });
  };
  form.addEventListener("change", (event) => {
    const input = /** @type {HTMLInputElement} */ (event.target);
    // Picking one's own documents turns the web off, as it does everywhere else, until it is asked for again.
    if (hasWeb && input.name === "base" && input.checked && choicesOf(form).bases.length === 1)
      form.web.checked = false;
    choiceMemory().set("ask", choicesOf(form));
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

function recentRuns(runs, signal) {
  const heading = h(
    "div.list-heading",
    h("h2.eyebrow", t("ask.recent")),
    h("a", { href: link.history() }, t("ask.all_runs")),
  );
  const rows = runs.map((run) => runRow(run));
  return keepFresh(h("section.recent", heading, h("ul.rows", rows)), signal);
}

function howItWorks() {
  const step = (name) => h("li", h("h2", t(`how.${name}`)), h("p", t(`how.${name}.text`)));
  return h("ol.how", ["search", "write", "check"].map(step));
}

export async function askPage(main, route, signal) {
  const [server, bases, { runs }] = await Promise.all([
    get("server", {}, signal),
    listBases(signal),
    get("runs", { page_size: RECENT_RUNS }, signal),
  ]);
  const chosen = { ...DEFAULTS, ...choiceMemory().get("ask") };
  if (!server.providers.length && bases.length === 1) chosen.bases = [bases[0].name];
  if (route.query.has("base")) Object.assign(chosen, { web: false, bases: [route.query.get("base")] });
  fill(
    main,
    h(
      "div.page.ask",
      h("h1", t("ask.title"), h("mark", t("ask.title_mark"))),
      h("p.lede", t("ask.lede")),
      composer(bases, chosen, server),
      runs.length ? recentRuns(runs, signal) : howItWorks(),
    ),
  );
  if (document.activeElement.id !== "language") main.querySelector("textarea").focus({ preventScroll: true });
}
