// A table that sorts, shows its first rows, and can be walked with the keyboard.
import { button, type Child, h, isTyping, put } from "./dom";
import { baseName, bytes, change, count, duration, latency } from "./format";
import { refresh, type State, watch } from "./store";

export type Value = string | number | null | undefined;

const NUMBERS = {
  id: String,
  count,
  bytes,
  change,
  latency,
  time: (time: number) => duration(time),
};
export type Kind = keyof typeof NUMBERS | "text" | "code" | "path";

export interface Column<Row> {
  key: string;
  title: string;
  kind: Kind;
  value: (row: Row) => Value;
  render?: (row: Row) => Child;
  /** Otherwise a number that is not known is a dash. */
  blankIfUnknown?: boolean;
}

export interface TableOptions<Row> {
  /** It also remembers the order. */
  name: string;
  columns: (Column<Row> | false)[];
  rows: Row[];
  pageSize?: number;
  rowClass?: (row: Row) => string | false;
  pick?: (row: Row) => void;
  isPicked?: (row: Row) => boolean;
  pickKeys?: (keyof State)[];
  /** On a double click, or M. */
  mark?: (row: Row) => void;
  onOrder?: (rows: Row[]) => void;
}

const orders = new Map<string, { key: string; sign: number }>();

export function column<Row>(
  key: string,
  title: string,
  kind: Kind,
  value: (row: Row) => Value = (row) => (row as Record<string, Value>)[key],
  render?: (row: Row) => Child,
): Column<Row> {
  return { key, title, kind, value, render };
}

const classOf = (kind: Kind) => (kind in NUMBERS ? "number" : kind);

function cell<Row>(
  { key, kind, value, render, blankIfUnknown }: Column<Row>,
  row: Row,
): HTMLElement {
  const exact = value(row);
  let text = exact == null ? (kind in NUMBERS && !blankIfUnknown ? "–" : "") : String(exact);
  if (typeof exact === "number" && kind in NUMBERS) text = NUMBERS[kind as "id"](exact);
  else if (kind === "path") text = baseName(text);
  const unit =
    kind === "bytes" || kind === "change"
      ? " bytes"
      : kind === "time" || kind === "latency"
        ? " ns"
        : "";
  const title = typeof exact === "number" ? unit && count(exact) + unit : exact;
  return h(
    "td",
    {
      class: classOf(kind),
      "data-key": key,
      "data-value": JSON.stringify(exact ?? null),
      title: title || undefined,
    },
    render ? render(row) : text,
  );
}

function sorted<Row>(name: string, columns: Column<Row>[], rows: Row[]): Row[] {
  const order = orders.get(name);
  const by = columns.find(({ key }) => key === order?.key);
  if (!order || !by) return rows;
  return rows
    .map((row) => [by.value(row), row] as const)
    .sort(([a], [b]) =>
      a == null || b == null ? +(a == null) - +(b == null) : order.sign * (+(a > b) - +(a < b)),
    )
    .map(([, row]) => row);
}

function rowElement<Row>(options: TableOptions<Row>, columns: Column<Row>[], row: Row) {
  const { pick, mark } = options;
  const element = h("tr", { class: options.rowClass?.(row) });
  put(element, ...columns.map((each) => cell(each, row)));
  if (!pick && !mark) return element;
  element.tabIndex = -1;
  element.onclick = () => pick?.(row);
  element.ondblclick = () => mark?.(row);
  element.onkeydown = (event) => {
    const { nextElementSibling: next, previousElementSibling: previous } = element;
    const target = { ArrowDown: next, ArrowUp: previous, Enter: element }[event.key];
    if (isTyping(event)) return;
    if (event.key === "m" && mark) mark(row);
    else if (target instanceof HTMLElement) {
      target.focus();
      target.click();
    } else return;
    event.preventDefault();
    event.stopPropagation();
  };
  return element;
}

function heading<Row>(name: string, { key, title, kind }: Column<Row>, reorder: () => void) {
  const sort = () => {
    const order = orders.get(name);
    const firstSign = ["bytes", "change", "count", "latency"].includes(kind) ? -1 : 1;
    orders.set(name, { key, sign: order?.key === key ? -order.sign : firstSign });
    reorder();
    refresh();
  };
  return h("th", { class: classOf(kind), scope: "col", "data-key": key }, button(title, sort));
}

export function table<Row>(options: TableOptions<Row>): HTMLElement {
  const { name, isPicked } = options;
  const columns = options.columns.filter((each) => each !== false);
  const headings = columns.map((each) => heading(name, each, draw));
  const body = h("tbody");
  const footer = h("div", { class: "bar note" });
  let rows: Row[] = [];
  let shown = options.pageSize ?? 25;

  function showPicked() {
    [...body.rows].forEach((row, i) => row.classList.toggle("picked", !!isPicked?.(rows[i])));
  }

  function showMore() {
    shown *= 4;
    draw();
    refresh();
  }

  function draw() {
    const order = orders.get(name);
    rows = sorted(name, columns, options.rows);
    for (const th of headings)
      if (order && th.dataset.key === order.key)
        th.setAttribute("aria-sort", order.sign > 0 ? "ascending" : "descending");
      else th.removeAttribute("aria-sort");
    put(body, ...rows.slice(0, shown).map((row) => rowElement(options, columns, row)));
    if (rows.length && (options.pick || options.mark)) body.rows[0].tabIndex = 0;
    put(footer);
    if (rows.length > shown)
      put(footer, `${count(shown)} of ${count(rows.length)} rows`, button("Show more", showMore));
    showPicked();
    options.onOrder?.(rows);
  }

  draw();
  const whole = h("table", { "data-name": name }, h("thead", {}, h("tr", {}, ...headings)), body);
  const element = h("div", {}, h("div", { class: "scroll" }, whole), footer);
  return watch(element, options.pickKeys ?? [], showPicked);
}
