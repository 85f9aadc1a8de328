// Shows the page that the address names.

import { onUnauthenticated } from "./lib/api.js";
import { h } from "./lib/dom.js";
import { language, t } from "./lib/i18n.js";
import { currentRoute, link } from "./lib/routes.js";
import { emptyState, failureState } from "./lib/widgets.js";
import { askPage } from "./pages/ask.js";
import { basePage } from "./pages/base.js";
import { historyPage } from "./pages/history.js";
import { askForKey } from "./pages/key.js";
import { libraryPage } from "./pages/library.js";
import { applyTheme, masthead } from "./pages/masthead.js";
import { runPage } from "./run/page.js";

let leaving = new AbortController();

function pageFor({ section, id }) {
  if (section === "") return askPage;
  if (section === "runs") return id ? runPage : historyPage;
  if (section === "library") return id ? basePage : libraryPage;
  return (main) => main.append(emptyState("search", t("error.no_page"), "", homeLink()));
}

function homeLink() {
  return h("a.button", { href: link.ask() }, t("nav.ask"));
}

async function show() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const route = currentRoute();
  const main = h("main", { tabindex: -1 });
  const focused = document.activeElement?.id;
  document.documentElement.lang = language();
  document.title = "Citewell";
  document.body.replaceChildren(
    h("button.skip", { onclick: () => main.focus() }, t("nav.skip")),
    masthead(route, show),
    main,
    h("div.toasts", { id: "toasts", role: "status" }),
  );
  if (focused) document.getElementById(focused)?.focus();
  try {
    await pageFor(route)(main, route, signal);
  } catch (error) {
    if (!signal.aborted) main.replaceChildren(failureState(error, error.status === 404 ? homeLink() : null, show));
  }
}

onUnauthenticated(askForKey);
applyTheme();
addEventListener("hashchange", () => {
  show();
  scrollTo(0, 0);
  if (document.activeElement === document.body) document.querySelector("main").focus({ preventScroll: true });
});
show();
