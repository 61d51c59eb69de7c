// The views, the score and the classes.
import { byId, counted, fill, make, percent } from "./dom.js";
import { VIEWS } from "./places.js";

const [MANY_CLASSES, ROUNDS_SHOWN] = [8, 5];
const shareOf = (figure) => (figure?.of ? figure.value ?? figure.right / figure.of : 2); // The unscored come last.
const SORT_KEYS = {
  name: () => 0,
  labels: ({ labels }) => labels,
  predicted: ({ predicted }) => -predicted,
  recall: ({ recall }) => shareOf(recall),
  precision: ({ precision }) => shareOf(precision),
};
let ranks = new Map(); // by a class's number. They are fixed when an order is chosen.

export function sortClasses(classes) {
  const keyOf = SORT_KEYS[byId("class-order").value];
  ranks = new Map(classes.map((entry) => [entry.number, keyOf(entry)]));
}

export function inOrder(classes) {
  const rankOf = ({ number }) => ranks.get(number) ?? 0;
  return classes.toSorted((a, b) => rankOf(a) - rankOf(b));
}

const small = (...parts) => make("small", { className: "quiet" }, ...parts);
const line = (text) => make("p", { className: "quiet" }, text);

function range({ value, interval: [low, high] }) {
  const [span, mark] = [make("span"), make("b")];
  Object.assign(span.style, { left: percent(low), width: percent(high - low) });
  mark.style.left = percent(value);
  return make("div", { className: "range" }, span, mark);
}

// The last rounds, each with a mark at its score.
function curve(rounds) {
  const rows = rounds.slice(-ROUNDS_SHOWN).map(({ labels, balanced_accuracy: value }) => {
    const bar = range({ value, interval: [value, value] });
    return make("li", {}, small(counted(labels, "label")), bar, small(percent(value)));
  });
  return make("ul", { id: "rounds" }, ...rows);
}

function scoreOf({ score, hasModel, names, advice }) {
  if (!hasModel) return [make("h2", {}, "No model yet"), line("Label photos of two classes or more, then train.")];
  const remarks = [names, ...advice].filter((text) => text).map(line);
  if (!score) return [make("h2", {}, "No score yet"), ...remarks];
  const [low, high] = score.interval.map(percent);
  return [
    make("p", {}, make("strong", {}, percent(score.value)), score.caveat ? "as a rough guide" : "balanced accuracy"),
    range(score),
    line(`${score.caveat ? "Balanced accuracy. " : ""}Probably ${low} to ${high}, by ${score.examples}.`),
    score.caveat && make("details", { className: "quiet" }, make("summary", {}, "Why it is rough"), score.caveat),
    score.rounds.length > 1 && line("Each round, on those same photos:"),
    score.rounds.length > 1 && curve(score.rounds),
    ...remarks,
  ].filter((part) => part);
}

function partsOf({ name, key, labels, predicted, recall, precision, unscored }, hasModel) {
  const title = make("span", { className: "name" }, key && make("kbd", {}, `${key}`), name);
  const wide = (...parts) => make("small", { className: "quiet wide" }, ...parts);
  const guesses = hasModel && `, ${predicted.toLocaleString("en")} predicted`;
  const parts = [title, small(counted(labels, "label"), guesses)];
  if (unscored) parts.push(wide(`No score: ${unscored}`));
  if (!recall) return parts;
  const counts = `Recall ${recall.right} of ${recall.of}, precision ${precision.right} of ${precision.of}`;
  const interval = `recall ${recall.interval.map(percent).join(" to ")}`;
  return [...parts, wide(counts), make("div", { className: "interval" }, range(recall), small(interval))];
}

let drawnScore = "";

export function drawSidebar(state, place, go) {
  const entry = () => make("li", {}, make("button"));
  const update = ({ firstChild: button }, target, parts) => {
    button.ariaCurrent = target.view === place.view && (target.name ?? "") === place.name;
    button.onclick = () => go(target);
    button.replaceChildren(...parts.filter((part) => part));
  };
  const { photos, setAside, heldBack, disputed, waitingChecks } = state;
  const counts = { checks: waitingChecks, all: photos - setAside, aside: setAside, held: heldBack, disputed };
  const views = Object.keys(VIEWS).filter((view) => !["held", "disputed"].includes(view) || counts[view]);
  fill(byId("views"), views, (view) => view, entry, (item, view) => {
    update(item, { view }, [VIEWS[view].title, counts[view] && small(counts[view].toLocaleString("en"))]);
  });

  byId("class-tools").hidden = state.classes.length <= MANY_CLASSES;
  const wanted = byId("class-tools").hidden ? "" : byId("class-filter").value.trim().toLowerCase();
  const classes = inOrder(state.classes).filter(({ name }) => name.toLowerCase().includes(wanted));
  fill(byId("classes"), classes, ({ number }) => number, entry, (item, shown) => {
    update(item, { view: "class", name: shown.name }, partsOf(shown, state.hasModel));
  });

  byId("files").hidden = !state.hasModel;
  const score = JSON.stringify([state.score, state.hasModel, state.names, state.advice]);
  if (score !== drawnScore) byId("score").replaceChildren(...scoreOf(state));
  drawnScore = score;
}
