// What is taken from a folder. The patterns are those of citewell/files/unwanted.py.

const READABLE =
  /\.(md|markdown|mdx|rst|rest|txt|text|adoc|asciidoc|html|htm|xhtml|jsonl|ndjson|csv|tsv|pdf|docx|docm|pptx|pptm|xlsx|xlsm|doc|xls|ppt|pps|odt|ods|odp|rtf|epub|eml|msg|json|yaml|yml|xml|ipynb|srt|vtt|py|js|mjs|jsx|ts|tsx|go|rs|java|kt|scala|swift|c|h|cc|cpp|hpp|cs|rb|php|pl|lua|r|sh|ps1|sql|proto|tf|toml)$/i;
const SETTINGS = /\.(json|ya?ml|xml)$/i;
const CODE =
  /\.(py|js|mjs|jsx|ts|tsx|go|rs|java|kt|scala|swift|c|h|cc|cpp|hpp|cs|rb|php|pl|lua|r|sh|ps1|sql|proto|tf|toml)$/i;
const HIDDEN = /\/(\.|~\$|(node_modules|bower_components|site-packages|__pycache__|__macosx)\/)/i;
const BUILT = new RegExp(
  String.raw`/(build|_build|_site|dist|out|target|obj|vendor|coverage|assets|static|[^/]*_files)/|[.-](min|bundle)\.\w+$`,
  "i",
);
const LOCK_FILE = new RegExp(String.raw`[./_-](lock|shrinkwrap)\.(json|ya?ml)$`, "i");
const SECRET_NAME = new RegExp(
  String.raw`(secret|credential|passw|token|service.?account|[/._-]keys?[/._-]).*\.(json|ya?ml|xml|toml)$`,
  "i",
);
const SECRET_TEXT = new RegExp(
  String.raw`PRIVATE KEY-----|://[^\s/:@]{1,99}:[^\s/@$<{]{1,99}@|(passw(or)?d|pwd|secret|token|(api|access|private|account|client)[_-]?key(-data)?|secret[_-]?key)(["']? ?(=>|:=|[:=]|value=) ?["'][^\s"'$<{]{4,}["']|=[\w+/=!@#%-]{6,}(\r?\n|$|[;"']))`,
  "i",
);
const SECRET_SETTING = new RegExp(
  String.raw`\bkind: Secret\b|(passw(or)?d|pwd|secret|token|(api|access|private|account|client)[_-]?key(-data)?|secret[_-]?key)(: |>)[^\s$<{]{6,}( *\r?\n|$|</| +#)`,
  "i",
);

export const MAX_FILE_BYTES = 50 * 1024 * 1024;

/** A file that is picked by itself is always sent, so that the server says what is wrong. */
export async function isWanted({ name, file }) {
  if (!name.includes("/")) return true;
  const path = name.slice(name.indexOf("/"));
  if (!READABLE.test(path) || HIDDEN.test(path)) return false;
  if (!SETTINGS.test(path) && !CODE.test(path)) return true;
  if ([BUILT, LOCK_FILE, SECRET_NAME].some((pattern) => pattern.test(path))) return false;
  if (file.size > MAX_FILE_BYTES) return true;
  const text = (await file.text()).replaceAll("\0", "");
  return !SECRET_TEXT.test(text) && !(SETTINGS.test(path) && SECRET_SETTING.test(text));
}
