// The bar at the top: where to go, the language and the theme.

import { apiKey, signOut } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { language, setLanguage, t } from "../lib/i18n.js";
import { icon } from "../lib/icons.js";
import { link } from "../lib/routes.js";
import { preferences } from "../lib/storage.js";
import { iconButton } from "../lib/widgets.js";

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

function isDark() {
  return preferences.get("theme", systemIsDark.matches ? "dark" : "light") === "dark";
}

export function applyTheme() {
  document.documentElement.dataset.theme = preferences.get("theme", "system");
}

function themeButton() {
  const button = h("button.icon-button", { "aria-label": t("nav.dark"), title: t("nav.dark") });
  const draw = () => {
    button.ariaPressed = String(isDark());
    return fill(button, icon(isDark() ? "sun" : "moon"));
  };
  button.addEventListener("click", () => {
    const dark = !isDark();
    // Choosing what the system has goes back to following the system.
    preferences.set("theme", dark === systemIsDark.matches ? null : dark ? "dark" : "light");
    applyTheme();
    draw();
  });
  return draw();
}

export function masthead(route, redraw) {
  const other = language() === "en" ? "zh" : "en";
  const tab = (href, label, current) => h("a", { href, "aria-current": current && "page" }, label);
  const switchLanguage = () => {
    setLanguage(other);
    redraw();
  };
  return h(
    "header.masthead",
    h(
      "a.brand",
      { href: link.ask(), "aria-label": "Citewell" },
      h("img", { src: "assets/icon.svg", alt: "" }),
      h("span", "Citewell"),
    ),
    h(
      "nav",
      tab(link.ask(), t("nav.ask"), route.section === ""),
      tab(link.history(), t("nav.history"), route.section === "runs" && !route.id),
      tab(link.library(), t("nav.library"), route.section === "library"),
    ),
    h(
      "span.forget-key",
      { hidden: !apiKey() },
      iconButton("key", t("key.forget"), () => signOut()),
    ),
    h(
      "button.icon-button.language",
      { id: "language", lang: other, onclick: switchLanguage },
      other === "zh" ? "中文" : "EN",
    ),
    themeButton(),
  );
}
