// Ties the page together: what is shown, the actions, and their keys.
import { call } from "./api.js";
import { ask } from "./dialogs.js";
import { byId, counted, make } from "./dom.js";
import { Grid } from "./grid.js";
import { drawSidebar, VIEWS } from "./sidebar.js";

const QUICK_CLASSES = 9;
const grid = new Grid(drawActions, complain);
const undoSteps = [];
let state = null;
let place = { view: "next", name: "", reversed: false };
let quick = []; // A class keeps its number key when others are added.
let queue = Promise.resolve();
let unsaved = 0;

// A label gives way only to the class that an audit proposes, which has no confidence.
const hasProposal = ({ guess, label, setAside, confidence }) => guess && !setAside && (!label || confidence === null);

function complain(error) {
  byId("problem").hidden = false;
  byId("problem").firstChild.textContent = error.message;
}

// Changes go to the server one at a time, and show only once they are on disk.
function save(change) {
  unsaved++;
  byId("saved").textContent = "Saving…";
  const finish = (text) => {
    if (!--unsaved) byId("saved").textContent = text;
    byId("undo").disabled = !undoSteps.length;
  };
  const fail = (error) => {
    finish("Not saved");
    complain(error);
  };
  queue = queue.then(change).then(() => finish("Saved"), fail).then(() => update().catch(complain));
}

async function update() {
  const [before, now] = [state, await call("state")];
  if (JSON.stringify(before) === JSON.stringify(now)) return;
  state = now;
  const names = now.classes.map(({ name }) => name);
  quick = [...new Set([...quick.filter((name) => names.includes(name)), ...names])].slice(0, QUICK_CLASSES);
  draw();
  if (now.training.error && now.training.error !== before?.training.error) {
    complain(new Error(`Training failed, and any earlier model stays: ${now.training.error}`));
  }
  if (before && before.generation !== now.generation) {
    // A new order must not move the photos under someone who is labelling them.
    await (now.changes ? grid.refresh() : go(place.view, place.name, place.reversed));
  }
}

function draw() {
  const { name, photos, classes, changes, hasModel, training } = state;
  const labels = classes.reduce((sum, { labels }) => sum + labels, 0);
  const isReady = classes.filter(({ labels }) => labels).length > 1;
  const verb = hasModel ? "Retrain" : "Train";
  document.title = `${name} · Review`;
  byId("name").textContent = name;
  byId("totals").textContent = `${counted(photos, "photo")}, ${counted(labels, "label")}`;
  Object.assign(byId("retrain"), {
    disabled: training.running || !isReady,
    title: isReady ? "" : "Label photos of two classes first",
    textContent: training.running ? `${training.message}…` : changes ? `${verb} (${changes})` : verb,
  });
  const button = (name, at) =>
    make("button", { className: "name", onclick: () => give(name) }, make("kbd", {}, `${at + 1}`), name);
  byId("quick").replaceChildren(...quick.map(button));
  drawSidebar(state, place, (view, name) => go(view, name).catch(complain));
  drawActions();
}

function drawActions() {
  const photos = grid.chosen;
  byId("chosen").textContent = counted(photos.length, "photo");
  byId("aside").textContent = photos[0]?.setAside ? "Bring back" : "Set aside";
  for (const button of document.querySelectorAll("footer button")) button.disabled = !photos.length;
  byId("accept").disabled = !photos.some(hasProposal);
}

async function go(view, name, reversed = false) {
  const here = (place = { view, name, reversed });
  const texts = VIEWS[view] ?? {
    title: name,
    about: `Labelled or predicted so, with the ${reversed ? "least" : "most"} certain first.`,
    empty: "No photo has this class yet.",
  };
  byId("menu").ariaExpanded = false;
  byId("title").textContent = texts.title;
  byId("about").textContent = texts.about;
  byId("rename").hidden = byId("reverse").hidden = view !== "class";
  byId("reverse").textContent = reversed ? "Most certain" : "Least certain";
  Object.assign(byId("empty"), { hidden: false, textContent: "Ranking the photos…" });
  draw();
  await grid.show(view, []);
  const order = await call("order", { view, name });
  if (here !== place) return;
  Object.assign(byId("empty"), { hidden: order.length > 0, textContent: texts.empty });
  await grid.show(view, reversed ? order.reverse() : order);
  if (!byId("asker").open) byId("grid").focus({ preventScroll: true });
}

async function write(changes) {
  const before = await call("label", { changes });
  await grid.refresh(changes.map(({ id }) => id));
  return before;
}

function change(how, photos = grid.chosen) {
  if (!photos.length) return;
  grid.advance();
  byId("grid").focus({ preventScroll: true });
  save(async () => {
    const before = await write(photos.map((photo) => ({ id: photo.id, setAside: false, ...how(photo) })));
    undoSteps.push(() => write(before).then(() => grid.goTo(before[0].id)));
  });
}

const give = (label, photos) => change(() => ({ label }), photos);

async function rename(old, wanted) {
  const { name } = await call("rename-class", { old, name: wanted });
  quick = quick.map((known) => (known === old ? name : known));
  await (place.name === old ? go("class", name, place.reversed) : grid.refresh());
  return name;
}

const actions = {
  async pick() {
    const [photos, options] = [grid.chosen, state.classes.map(({ name }) => name)];
    const name = photos.length && (await ask(`Class of ${counted(photos.length, "photo")}`, { options }));
    if (name) give(name, photos);
  },
  accept: () => change(({ guess }) => ({ label: guess }), grid.chosen.filter(hasProposal)),
  clear: () => give(""),
  aside() {
    const setAside = !grid.chosen[0]?.setAside;
    change(({ label }) => ({ label, setAside }));
  },
  undo: () =>
    save(async () => {
      await undoSteps.at(-1)?.();
      undoSteps.pop();
    }),
  async "add-class"() {
    const name = await ask("Name of the new class");
    if (name) save(() => call("add-class", { name }));
  },
  async rename() {
    const old = place.name;
    const wanted = await ask(`New name of ${old}`, { value: old });
    if (!wanted || wanted === old) return;
    save(async () => {
      const name = await rename(old, wanted);
      undoSteps.push(() => rename(name, old));
    });
  },
  retrain() {
    byId("problem").hidden = true;
    queue = queue.then(() => call("retrain", {})).then(update).catch(complain);
  },
  reverse: () => go(place.view, place.name, !place.reversed).catch(complain),
  keys: () => byId("help").showModal(),
  menu: () => (byId("menu").ariaExpanded = byId("menu").ariaExpanded !== "true"),
};

function onKey(event) {
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const viewer = byId("viewer");
  const isOnButton = event.target.matches("button, summary") && !viewer.open;
  if (byId("asker").open || byId("help").open || event.altKey) return;
  if ((event.ctrlKey || event.metaKey) && !["a", "z"].includes(key)) return;
  if (isOnButton && ["Enter", " "].includes(key)) return;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -grid.columns, ArrowDown: grid.columns }[key];
  const action = {
    ...Object.fromEntries(quick.map((name, at) => [at + 1, () => give(name)])),
    l: actions.pick,
    Enter: actions.accept,
    Backspace: actions.clear,
    Delete: actions.clear,
    x: actions.aside,
    z: actions.undo,
    "?": actions.keys,
    " ": () => grid.toggle(),
    a: () => grid.selectAll(true),
    e: () => (viewer.open ? viewer.close() : grid.enlarge()),
    Escape: () => (viewer.open ? viewer.close() : grid.selectAll(false)),
  }[key];
  if (!step && !action) return;
  event.preventDefault();
  if (step) grid.move(step, event.shiftKey);
  else action();
}

// Training goes on in the server, and another tab may give labels.
async function poll() {
  if (!document.hidden) await (queue = queue.then(update).catch(complain));
  setTimeout(poll, state?.training.running ? 500 : 2000);
}

for (const [id, action] of Object.entries(actions)) byId(id).onclick = action;
byId("problem").lastChild.onclick = () => (byId("problem").hidden = true);
document.addEventListener("keydown", onKey);
window.addEventListener("focus", () => grid.refresh().catch(complain));
window.addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
update().then(() => go("next", "")).catch(complain).then(poll);
