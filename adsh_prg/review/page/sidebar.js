// The views, the score and the classes.
import { byId, counted, fill, make, percent, plain } from "./dom.js";
import { VIEWS } from "./places.js";

const [MANY_CLASSES, ROUNDS_SHOWN, LEAST_DIFFERENCE] = [8, 5, 0.02];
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

// What is needed only now and then is folded away, so that the classes have room.
function scoreOf({ score, hasModel, names, advice: [step, ...remarks] }) {
  if (!hasModel) return [make("h2", {}, "No model yet"), line("Label photos of two classes or more, then train.")];
  const [low, high] = score?.interval.map(percent) ?? [];
  const headline = score
    ? [make("strong", {}, percent(score.value)), `${score.caveat ? "as a rough guide" : "balanced accuracy"}, ${parseInt(low)}–${high}`]
    : ["No score yet"];
  const details = make(
    "details",
    { open: byId("score").querySelector("details")?.open },
    make("summary", {}, ...headline),
    score && range(score),
    score && line(`The mean of the classes' recalls. It is probably in that range, by ${score.examples}.`),
    ...[score?.caveat, names, ...remarks].map((text) => text && line(text)),
    score?.rounds.length > 1 && line("Each round, on those same photos:"),
    score?.rounds.length > 1 && curve(score.rounds),
  );
  return [details, step && line(step)].filter((part) => part);
}

// Checks that topped up a rare class weigh less, so a share may differ from its counts.
function figureOf(term, { value, right, of }) {
  if (!of) return value === undefined || value === null ? `${term} unknown` : `${term} about ${percent(value)}`;
  const isWeighted = Math.abs((value ?? right / of) - right / of) > LEAST_DIFFERENCE;
  return isWeighted ? `${term} ${percent(value)} (${right} of ${of}, weighted)` : `${term} ${right} of ${of}`;
}

function partsOf({ name, key, labels, predicted, recall, precision, unscored }, hasModel) {
  const title = make("span", { className: "name" }, key && make("kbd", {}, `${key}`), name);
  const wide = (text) => make("small", { className: "quiet wide" }, text);
  const guesses = hasModel && `, ${predicted.toLocaleString("en")} predicted`;
  const parts = [title, small(counted(labels, "label"), guesses)];
  if (unscored) parts.push(wide(`No score: ${unscored}`));
  if (!recall) return parts;
  const bar = Object.assign(range(recall), { ariaLabel: `recall ${recall.interval.map(percent).join(" to ")}`, role: "img" });
  return [...parts, wide(`${figureOf("Recall", recall)}, ${figureOf("precision", precision)}`), bar];
}

let drawnScore = "";

export function drawSidebar(state, place, go) {
  const entry = () => make("li", {}, make("button"));
  const update = ({ firstChild: button }, target, parts) => {
    button.ariaCurrent = target.view === place.view && (target.name ?? "") === place.name;
    button.onclick = () => go(target);
    button.replaceChildren(...parts.filter((part) => part));
  };
  const { photos, setAside, heldBack, disputed, doubtful, waitingChecks, decision } = state;
  const counts = { checks: waitingChecks, all: photos - setAside, aside: setAside, held: heldBack, disputed, doubtful, look: decision?.needALook };
  const views = Object.keys(VIEWS).filter((view) => !["held", "disputed"].includes(view) || counts[view]);
  fill(byId("views"), views, (view) => view, entry, (item, view) => {
    update(item, { view }, [VIEWS[view].title, counts[view] && small(counts[view].toLocaleString("en"))]);
  });

  byId("class-tools").hidden = state.classes.length <= MANY_CLASSES;
  const wanted = byId("class-tools").hidden ? "" : plain(byId("class-filter").value.trim());
  const classes = inOrder(state.classes).filter(({ name }) => plain(name).includes(wanted));
  fill(byId("classes"), classes, ({ number }) => number, entry, (item, shown) => {
    update(item, { view: "class", name: shown.name }, partsOf(shown, state.hasModel));
  });

  byId("words").hidden = !state.readsText;
  byId("terms").hidden = !state.score;
  byId("files").hidden = !state.hasModel;
  const score = JSON.stringify([state.score, state.hasModel, state.names, state.advice]);
  if (score !== drawnScore) byId("score").replaceChildren(...scoreOf(state));
  drawnScore = score;
}
