// One run, live or past. All of it is rebuilt from the server's events, so a reload loses nothing.

import { ApiError, get, messageOf, path, post, startOnce } from "../lib/api.js";
import { fill, h, setTitle } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { currentRoute, link, remember } from "../lib/routes.js";
import { runEvents } from "../lib/stream.js";
import { action, iconButton, notice, skeleton, toast } from "../lib/widgets.js";
import { startRun } from "../pages/ask.js";
import { deleteRun } from "../pages/history.js";
import { ConfidenceView } from "./confidence.js";
import { exportMenu, moreMenu, reportFacts, runHeading, versionPicker } from "./heading.js";
import { pauseCard } from "./pause.js";
import { PlanView } from "./plan.js";
import { Reader } from "./reader.js";
import {
  dropSavedDrafts,
  editReport,
  extendTable,
  finishReport,
  furtherQuestion,
  refineButtons,
  selectionBar,
} from "./refining.js";
import { Tabs } from "./tabs.js";
import { Timeline } from "./timeline.js";

const SUCCEEDED = "RUN_STATE_SUCCEEDED";
const PATIENCE_MS = 5000;

class RunPage {
  #heading = h("header.run-heading");
  #tools = h("div.tools");
  #activity = h("div.activity", { role: "status" });
  #offline = h("div", { role: "status" });
  #notices = h("div.notices");
  #exported = h("div.notices", { role: "status" });
  #waiting = h("div");
  #further = h("div");
  #timeline = new Timeline();
  #versions = [];
  #refining = false;

  constructor(run, hasModel, signal) {
    this.run = run;
    this.signal = signal;
    // Each row of a table or a schema is a round of its own, and has no part in the plan.
    this.byRows = run.request.mode === "MODE_TABLE" || Boolean(run.request.output_schema);
    const overview = this.byRows ? [] : [new PlanView(), new ConfidenceView(run.request.limits?.confidence_target)];
    this.rail = [...overview, this.#timeline];
    const refine = (request) => this.#refine(request);
    const footer = ({ id, cell }) =>
      !cell &&
      this.#canRefine() &&
      h(
        "footer",
        refineButtons(refine, hasModel, () => ({ selection: { sentence_ids: [id] } })),
      );
    const reader = (this.reader = new Reader(run.id, footer, signal));
    this.tabs = new Tabs(["report", "graph", "sources", "research"], (name) => {
      this.element.dataset.tab = name;
      if (name === "graph") reader.loadGraph();
    });
    const bar = selectionBar(reader.article, { refine, hasModel, allowed: () => this.#canRefine() }, signal);
    this.element = h(
      "div.run",
      h("div.run-top", this.#heading, h("div.toolbar", this.tabs.element, this.#tools)),
      h(
        "div.run-body",
        h("div.run-status", this.#offline, this.#activity, this.#exported),
        h(
          "div",
          { "data-view": "report" },
          this.#notices,
          reader.article.element,
          bar,
          this.#waiting,
          reader.references,
          this.#further,
        ),
        reader.graph,
        reader.sources,
      ),
      h(
        "aside.rail",
        { "aria-label": t("tab.research") },
        this.rail.map((view) => view.element),
      ),
      reader.panel.element,
    );
    this.tabs.choose("report");
    this.#drawHeading();
  }

  async follow(query) {
    const [stored, sentence] = [this.run.state === SUCCEEDED, query.get("sentence")];
    if (stored) await this.#showVersion(Number(query.get("version")));
    else if (!this.run.end_time) this.#showProgress(this.run.id, t(this.run.state));
    if (stored) this.reader.open(sentence);
    for await (const event of this.#events(this.run.id)) {
      if (!(this.byRows && event.round)) for (const view of this.rail) view.apply(event);
      if (!stored) await this.#apply(event);
      if (!stored && sentence && (event.section ?? event.answer)?.sentence?.id === sentence) this.reader.open(sentence);
    }
    if (query.has("refinement"))
      await this.#followRefinement((await get(path`runs/${query.get("refinement")}`, {}, this.signal)).run);
  }

  #events(runId) {
    const onConnection = (open) =>
      fill(this.#offline, !open && notice("caution", "alert", t("run.offline"), t("run.offline_text")));
    return runEvents(runId, this.signal, onConnection);
  }

  async #apply(event) {
    const { article } = this.reader;
    article.stream(event);
    if (article.evidence.sentences.size || event.finished) this.#waiting.replaceChildren();
    if (event.finished) return this.#finish(event);
    if (this.run.end_time) return;
    if (event.row) {
      this.#setState("RUN_STATE_RUNNING", t("run.rows", event.row));
    } else if (event.pause) {
      this.#setState("RUN_STATE_WAITING", t("run.paused"));
      fill(this.#waiting, pauseCard(this.run.id, event.pause));
      this.tabs.choose("report");
    } else if (event.progress || event.exchange) {
      this.#setState(
        event.progress ? "RUN_STATE_RUNNING" : "RUN_STATE_QUEUED",
        event.progress ? stageOf(event.progress) : t("RUN_STATE_QUEUED"),
      );
      if (!article.evidence.sentences.size && !this.#waiting.querySelector(".skeleton"))
        fill(this.#waiting, skeleton());
    }
  }

  #setState(state, words) {
    this.#showProgress(this.run.id, words, state !== "RUN_STATE_WAITING");
    if (state === this.run.state) return;
    this.run.state = state;
    this.#drawHeading();
  }

  /** Only the words change from call to call, so that the button keeps the focus. */
  #showProgress(runId, words, working = true) {
    const cancel = action(() => post(path`runs/${runId}/cancel`));
    if (!this.#activity.firstChild) {
      fill(
        this.#activity,
        h("span.spinner"),
        h("span.activity-words"),
        h("button.button.small", { onclick: cancel }, icon("stop"), t("run.cancel")),
      );
    }
    this.#activity.classList.toggle("resting", !working);
    this.#activity.querySelector(".activity-words").textContent = words;
  }

  async #finish({ time, finished: { state, error } }) {
    Object.assign(this.run, { state, end_time: time });
    this.#activity.replaceChildren();
    if (state === SUCCEEDED) {
      await this.#showVersion(0);
      return this.reader.open(currentRoute().query.get("sentence"));
    }
    const again = h("button.button.small", { onclick: action(() => startRun(this.run.request)) }, t("run.again"));
    const failed = state === "RUN_STATE_FAILED";
    fill(
      this.#notices,
      failed
        ? notice("danger", "alert", t("run.failed"), error?.message, again)
        : notice("plain", "stop", t("run.cancelled"), t("run.cancelled_text"), again),
    );
    this.#notices.role = "alert";
    this.#drawHeading();
  }

  async #showVersion(version) {
    const { report, versions } = await get(path`runs/${this.run.id}/report`, { version }, this.signal);
    this.#versions = versions;
    this.reader.show(report);
    remember({ version: !this.#isLatest() && report.version });
    const latest = h("button.button.small", { onclick: () => this.#switchTo(0) }, t("report.latest"));
    fill(
      this.#notices,
      !this.#isLatest() && notice("plain", "clock", t("report.old", { n: report.version }), "", latest),
      !report.answered && notice("caution", "search", t("report.unanswered"), t("report.unanswered_text")),
      !["", "upgrade", undefined].includes(report.cut_short_by) &&
        notice("caution", "clock", t("report.cut_short"), t("report.cut_short_text")),
    );
    this.#drawHeading();
    if (this.tabs.current === "graph") this.reader.loadGraph();
  }

  async #switchTo(version) {
    this.reader.panel.close();
    await this.#showVersion(version).catch((error) => toast(messageOf(error)));
    document.getElementById("version")?.focus();
  }

  #showExported(warnings) {
    const words = warnings.map(({ message }) => message).join(" ");
    const close = iconButton("close", t("common.close"), () => this.#exported.replaceChildren());
    fill(this.#exported, words && notice("caution", "alert", t("export.warned"), words, close));
  }

  #isLatest() {
    return this.#versions.every(({ version }) => version <= this.reader.report.version);
  }

  #canRefine() {
    const { report } = this.reader;
    return Boolean(report) && !report.final && !this.#refining && this.#isLatest();
  }

  #drawHeading() {
    const {
      run,
      reader: { report, article },
    } = this;
    const refine = (request) => this.#refine(request);
    const reveal = (selector) => {
      this.tabs.choose("report");
      article.element.querySelector(selector).scrollIntoView();
    };
    const remove = async () => (await deleteRun(run)) && location.assign(link.history());
    const changes = this.#canRefine()
      ? [
          [t("refine.edit"), "", () => editReport(run.id, () => this.reader.report, refine)],
          report.table && [t("refine.extend"), "", () => extendTable(run.id, refine)],
          [t("refine.finish"), "", () => finishReport(refine)],
        ]
      : [];
    fill(this.#heading, runHeading(run, report), report && reportFacts(report, reveal));
    fill(
      this.#tools,
      report && [
        versionPicker(this.#versions, report.version, (version) => this.#switchTo(version)),
        exportMenu(run.id, report, (warnings) => this.#showExported(warnings)),
      ],
      run.end_time &&
        moreMenu([...changes, [t("run.again"), "", () => startRun(run.request)], [t("history.delete"), "", remove]]),
    );
    const addSection =
      this.#canRefine() && ((instruction) => refine({ action: "REFINE_ACTION_NEW_TASK", instruction }));
    fill(
      this.#further,
      report && furtherQuestion(run.id, { addSection, followUp: (question) => startRun(followUpOf(run, question)) }),
    );
    for (const name of ["graph", "sources"]) this.tabs.offer(name, Boolean(report));
  }

  async #refine(request) {
    const { version } = this.reader.report;
    try {
      const run = await startOnce(path`runs/${this.run.id}/refine`, () => ({ version, ...request }));
      return { failure: this.#followRefinement(run) };
    } catch (error) {
      if (error.status) await this.#catchUp();
      throw error;
    }
  }

  /** A change may have been refused because another tab has made a later version. */
  async #catchUp() {
    const { versions } = await get(path`runs/${this.run.id}/report`, {}, this.signal).catch(() => ({ versions: [] }));
    if (versions.length > this.#versions.length) await this.#switchTo(0);
  }

  /** Resolves to the error with which it ends, which it has shown, or to null. */
  async #followRefinement({ id, refinement }) {
    const { article, panel } = this.reader;
    if (this.signal.aborted) return null;
    this.#refining = true;
    panel.close();
    remember({ refinement: id });
    article.flag("refining", refinement.selection?.sentence_ids ?? []);
    this.#drawHeading();
    this.#showProgress(id, t(refinement.action));
    try {
      for await (const event of this.#events(id)) {
        const stage = event.progress ? stageOf(event.progress) : event.row && t("run.rows", event.row);
        if (!event.answer && !(this.byRows && event.round)) this.#timeline.apply(event);
        if (stage) this.#showProgress(id, `${t(refinement.action)} · ${stage}`);
        if (event.warning) toast(event.warning.message);
        if (event.finished) await this.#refined(refinement, event.finished);
      }
      return null;
    } catch (error) {
      if (!this.signal.aborted) toast(messageOf(error));
      return error;
    } finally {
      this.#refining = false;
      this.#activity.replaceChildren();
      article.flag("refining", []);
      this.#drawHeading();
    }
  }

  async #refined(refinement, { state, error, report_version }) {
    remember({ refinement: "" });
    if (state !== SUCCEEDED) {
      await this.#catchUp();
      throw new ApiError(409, [t("refine.unchanged"), error?.message].join(" "));
    }
    dropSavedDrafts(refinement);
    const { article, panel } = this.reader;
    const before = new Set(this.reader.report.sentences.map(({ text }) => text));
    panel.close();
    await this.#showVersion(report_version);
    const changed = this.reader.report.sentences.filter(({ text }) => !before.has(text)).map(({ id }) => id);
    article.flag("changed", changed);
    const first = article.nodeOf(changed[0]);
    first?.scrollIntoView({ block: "nearest" });
    if (document.activeElement === document.body) first?.querySelector(".mark")?.focus({ preventScroll: true });
    toast(t("refine.done", { n: report_version }));
  }
}

function stageOf({ stage, round, max_rounds }) {
  return [t(stage), round && t("run.round", { round, max_rounds })].filter(Boolean).join(" · ");
}

/** The server takes the places, the model, the language and the style from the run that is named. */
function followUpOf({ id, request: { conversation_id, depth, mode } }, question) {
  const asked = { question, depth, mode: mode === "MODE_TABLE" ? "MODE_REPORT" : mode };
  return { ...asked, conversation_id: conversation_id || id, follow_up: true, previous_run_id: id };
}

/** A report can be read while the server cannot tell, and a refinement then says what it lacks. */
async function hasModel({ request }, signal) {
  const server = await get("server", {}, AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)])).catch(() => null);
  signal.throwIfAborted();
  const wanted = request.model_profile.toLowerCase() || "default";
  return server?.profiles.find(({ name }) => name === wanted)?.has_model ?? true;
}

export async function runPage(main, { id, query }, signal) {
  const { run } = await get(path`runs/${id}`, {}, signal);
  if (run.refinement) return location.replace(link.run(run.refinement.run_id, { refinement: run.id }));
  setTitle(run.request.question);
  const page = new RunPage(run, await hasModel(run, signal), signal);
  fill(main, page.element);
  await page.follow(query);
}
