// What the reader has chosen. It lives in the URL's fragment, and elements watch parts of it.
import { type Child, h, put } from "./dom";

export type Span = [from: number, to: number];

const defaults = {
  range: null as Span | null,
  zoom: null as Span | null,
  cursor: null as number | null,
  markers: null as number[] | null,
  book: null as number | null,
  site: null as number | null,
  block: null as number | null,
  tab: "",
  library: "",
  flame: "",
  frames: "",
  search: "",
  filter: "",
  verdict: "",
  layout: "",
  file: "",
  line: "",
  theme: "",
  everyProcess: false,
  exact: false,
  /** It counts changes of the window's width and colours. */
  look: 0,
  /** These follow from the book, so that a table outlives a change of book within them. */
  process: 0,
  layer: "",
};

export type State = typeof defaults;
type Key = keyof State;

const URL_KEYS = (Object.keys(defaults) as Key[]).filter(
  (key) => !["look", "process", "layer"].includes(key),
);

export const state: State = { ...defaults };

interface Watcher {
  element: Element;
  keys: Key[];
  run: () => void;
  seen?: string;
  cleanups: (() => void)[];
}

const watchers = new Set<Watcher>();
let running: Watcher | undefined;
let correct: (wanted: State) => Partial<State> = () => ({});
let urlTimer = 0;

/** Runs when the watcher that is running now runs again, or is dropped. */
export function onCleanup(cleanup: () => void) {
  running?.cleanups.push(cleanup);
}

function clean(watcher: Watcher) {
  for (const cleanup of watcher.cleanups.splice(0)) cleanup();
}

/** Runs once the element is in the document, and again whenever one of the keys has changed. */
export function watch<E extends Element>(element: E, keys: Key[], run: () => void): E {
  const watcher: Watcher = { element, keys, run, cleanups: [] };
  watchers.add(watcher);
  onCleanup(() => {
    clean(watcher);
    watchers.delete(watcher);
  });
  return element;
}

/** An element whose children follow the keys. */
export function live(keys: Key[], render: () => Child[], className?: string): HTMLElement {
  const element = h("div", { class: className });
  return watch(element, keys, () => put(element, ...render()));
}

function runIfDue(watcher: Watcher): boolean {
  const seen = JSON.stringify(watcher.keys.map((key) => state[key]));
  if (seen === watcher.seen || !watcher.element.isConnected) return false;
  watcher.seen = seen;
  clean(watcher);
  running = watcher;
  try {
    watcher.run();
  } finally {
    running = undefined;
  }
  return true;
}

/** One watcher can put another's element into the document, so this goes on until none is due. */
export function refresh() {
  document.documentElement.dataset.theme = state.theme;
  for (let ran = !running; ran;) {
    ran = false;
    for (const watcher of watchers) ran = runIfDue(watcher) || ran;
  }
}

function writeUrl() {
  const parts = URL_KEYS.filter((key) => state[key] !== defaults[key]).map(
    (key) => `${key}=${encodeURIComponent(String(state[key])).replaceAll("%2C", ",")}`,
  );
  history.replaceState(null, "", `#${parts.join("&")}`);
}

export function update(changes: Partial<State>) {
  Object.assign(state, changes);
  Object.assign(state, correct(state));
  // Browsers refuse a flood of changes to the history.
  clearTimeout(urlTimer);
  urlTimer = setTimeout(writeUrl, 100);
  refresh();
}

function parse(key: Key, text: string | null): unknown {
  if (text === null) return defaults[key];
  if (typeof defaults[key] === "string") return text;
  if (typeof defaults[key] === "boolean") return text === "true";
  const numbers = text ? text.split(",").map(Number) : [];
  if (!numbers.every((number) => Number.isSafeInteger(number) && number >= 0)) return defaults[key];
  if (key === "markers") return numbers;
  if (key === "range" || key === "zoom") return numbers.length === 2 ? numbers : null;
  return numbers[0] ?? defaults[key];
}

function readUrl() {
  const given = new URLSearchParams(location.hash.slice(1));
  update(Object.fromEntries(URL_KEYS.map((key) => [key, parse(key, given.get(key))])));
}

/** The rule keeps every state within what the data can answer, also one from a typed URL. */
export function correctWith(rule: typeof correct) {
  correct = rule;
}

export function startStore() {
  const restyle = () => update({ look: state.look + 1 });
  let width = document.body.clientWidth;
  new ResizeObserver(() => {
    if (width !== document.body.clientWidth) requestAnimationFrame(restyle);
    width = document.body.clientWidth;
  }).observe(document.body);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", restyle);
  addEventListener("hashchange", readUrl);
  readUrl();
}
