// The score, the views and the classes.
import { byId, counted, make, percent } from "./dom.js";

export const VIEWS = {
  next: {
    title: "Label next",
    about: "The photos that would teach the most: typical ones that no label covers, and doubted ones.",
    empty: "Nothing is waiting for a label. If you have given some, retrain for new suggestions.",
  },
  doubtful: {
    title: "Doubtful labels",
    about: "The other labels speak against these. Enter takes the proposed class.",
    empty: "No label is in doubt. New labels are checked when you retrain.",
  },
  unfamiliar: {
    title: "Unfamiliar",
    about: "The photos that are least like any others. Give them a class, or set them aside.",
    empty: "No photo stands out.",
  },
  all: { title: "All photos", about: "In the order of their paths.", empty: "All photos are set aside." },
  aside: {
    title: "Set aside",
    about: "These are left out of training. X brings one back.",
    empty: "No photo is set aside.",
  },
};

function change(now, before) {
  const points = Math.round(100 * now) - Math.round(100 * (before ?? now));
  const properties = { className: points > 0 ? "up" : "down", title: "Since the model before" };
  return points && make("span", properties, ` ${points > 0 ? "▲" : "▼"}${Math.abs(points)}`);
}

function range({ value, interval: [low, high] }) {
  const [span, mark] = [make("span"), make("b")];
  Object.assign(span.style, { left: percent(low), width: percent(high - low) });
  mark.style.left = percent(value);
  const title = `95% interval: ${percent(low)} to ${percent(high)}`;
  return make("div", { className: "range", title }, span, mark);
}

function scoreOf({ score, hasModel }) {
  const line = (text) => make("p", { className: "quiet" }, text);
  if (!hasModel) return [make("h2", {}, "No model yet"), line("Label photos of two classes or more, then train.")];
  if (!score) return [make("h2", {}, "No score yet"), line("A class needs two labels to be scored.")];
  const [low, high] = score.interval.map(percent);
  const history = score.history.length > 1 && line(`So far: ${score.history.slice(-5).map(percent).join(" → ")}`);
  return [
    make("p", {}, make("strong", {}, percent(score.value)), "balanced accuracy", change(score.value, score.history.at(-2))),
    range(score),
    line(`Probably ${low} to ${high}, by ${score.examples}.`),
    history,
    score.caveat && make("details", { className: "quiet" }, make("summary", {}, "How far to trust it"), score.caveat),
  ].filter((part) => part);
}

export function drawSidebar(state, place, go) {
  const entry = (view, name, ...parts) => {
    const ariaCurrent = view === place.view && name === place.name;
    return make("li", {}, make("button", { ariaCurrent, onclick: () => go(view, name) }, ...parts));
  };
  const small = (...parts) => make("small", { className: "quiet" }, ...parts);
  const counts = { all: state.photos - state.setAside, aside: state.setAside };
  const views = Object.entries(VIEWS).map(([view, { title }]) =>
    entry(view, "", title, counts[view] && small(counts[view].toLocaleString("en"))),
  );
  const classes = state.classes.map(({ name, labels, recall }) => {
    const scored = recall ? [range(recall), small(percent(recall.value), change(recall.value, recall.before))] : [];
    const unscored = state.hasModel && !recall && small("too few labels to score");
    const title = make("span", { className: "name", title: name }, name);
    return entry("class", name, title, small(counted(labels, "label")), ...scored, unscored);
  });
  byId("score").replaceChildren(...scoreOf(state));
  byId("views").replaceChildren(...views);
  byId("classes").replaceChildren(...classes);
}
