// What is shown: the server's state, and one view of the photos. Only `go` changes their order.
import { call, choice, post, withChoice } from "./api.js";
import { canAccept } from "./cards.js";
import { byId, counted, fill, make, percent, plain, remembered } from "./dom.js";
import { Grid, SHOWN_OF_TARGET } from "./grid.js";
import { complain, forgetLostConnection, forgetProblem, offer, showNotices } from "./messages.js";
import { drawNeed } from "./need.js";
import { addressOf, textsOf } from "./places.js";
import { inTurn } from "./queue.js";
import { drawSidebar } from "./sidebar.js";
import * as viewer from "./viewer.js";

const USUAL_CHECKS = 50;
export const grid = new Grid(drawTarget);
export const page = { state: null, place: { view: "next", name: "", other: "" }, isLoading: true };
let [askedUpdates, shownUpdate] = [0, 0];

export const shownClass = () => page.place.view === "class" && page.state.classes.find(({ name }) => name === page.place.name);

// Once it resolves, `page.state` has all that was saved before the call. Actions count on that.
export async function update() {
  const number = ++askedUpdates;
  const now = await call("state");
  if (number < shownUpdate) return; // A slow answer must not replace a later one.
  shownUpdate = number;
  forgetLostConnection();
  const before = page.state;
  page.state = now;
  grid.version = now.generation;
  if (JSON.stringify(before) === JSON.stringify(now)) return;
  followRenaming(before, now);
  draw();
  if (now.training.error && now.training.error !== before?.training.error) {
    complain(new Error(`There is no new model, and any earlier one stays: ${now.training.error}`));
  }
  if (before?.revision !== now.revision || before.generation !== now.generation) await grid.refresh();
}

function followRenaming(before, now) {
  if (page.place.view !== "class") return;
  const number = before?.classes.find(({ name }) => name === page.place.name)?.number;
  page.place.name = now.classes.find((entry) => entry.number === number)?.name ?? page.place.name;
  byId("title").textContent = page.place.name;
}

export function draw() {
  const { name, photos, classes, changes, hasModel, training, notices, lastStep } = page.state;
  const labels = classes.reduce((sum, { labels }) => sum + labels, 0);
  const isReady = classes.filter(({ labels }) => labels || page.state.readsText).length > 1;
  const verb = page.state.newestScore || hasModel ? "Retrain" : "Train";
  document.title = `${name} · Review`;
  byId("name").textContent = name;
  const checks = page.state.checks ? `, ${counted(page.state.checks, "check")}` : "";
  byId("totals").textContent = `${counted(photos, "photo")}, ${counted(labels, "label")}${checks}`;
  Object.assign(byId("retrain"), {
    disabled: training.running || !isReady,
    title: isReady ? "T" : "Label photos of two classes first",
    textContent: training.running ? `${training.message}…` : changes ? `${verb} (${changes})` : verb,
  });
  byId("undo").disabled = !lastStep && !remembered.get("steps").length;
  byId("redo").hidden = !remembered.get("undone").length;
  byId("class-actions").hidden = !shownClass();
  if (page.place.view === "class" && !page.isLoading) byId("about").textContent = aboutClass();
  byId("report").href = withChoice("report.html");
  const keyed = classes.filter(({ key }) => key).sort((a, b) => a.key - b.key);
  fill(byId("quick"), keyed, ({ number }) => number, () => make("button"), (button, { key, name, number }) => {
    Object.assign(button.dataset, { number });
    button.replaceChildren(make("kbd", {}, `${key}`), make("span", { className: "name" }, name));
  });
  drawSidebar(page.state, page.place, visit);
  drawNeed(page.state);
  drawDrawing();
  showNotices(notices);
  offer(page.isLoading ? "" : offerOf(page.state));
  drawTarget();
}

function aboutClass() {
  if (!shownClass()) return "This class has been merged or deleted. These were its photos.";
  const isByName = page.state.readsText && !shownClass().isInModel;
  return isByName ? "Its labelled photos, and then those that fit its name best." : textsOf(page.place).about;
}

function offerOf({ generation, score, newestScore, hasModel }) {
  if (generation <= choice.generation) return "";
  const isOther = newestScore && JSON.stringify(newestScore) !== JSON.stringify(score);
  if (isOther) return `A new model is ready, with a score of ${percent(newestScore.value)}.`;
  return hasModel ? "A new order and new guesses are ready." : "A new order is ready, with any new guesses.";
}

function drawDrawing() {
  const { waitingChecks, drawable, advisedChecks } = page.state;
  const [wasHidden, count] = [byId("drawing").hidden, byId("check-count")];
  byId("drawing").hidden = page.place.view !== "checks" || waitingChecks > 0;
  if (wasHidden) count.value = Math.min(drawable, Math.max(advisedChecks, USUAL_CHECKS));
  count.disabled = byId("draw-checks").disabled = !drawable;
  byId("draw-checks").textContent = drawable ? "Draw checks" : "No photo is left to draw";
}

let lastAddressChange;

function drawTarget() {
  const { positions } = grid.target;
  if (viewer.isOpen() && !positions.length) viewer.setOpen(false);
  if (viewer.isOpen()) {
    const learnt = page.state.classes.filter(({ isInModel }) => isInModel);
    viewer.draw(grid.order[positions[0]], grid.photoAt(positions[0]), grid.version, learnt);
  }
  const photos = positions.slice(0, 500).map((at) => grid.photoAt(at));
  const any = (test) => photos.some((photo) => !photo || test(photo));
  const ids = positions.slice(0, SHOWN_OF_TARGET).map((at) => grid.order[at]);
  fill(byId("target-photos"), ids, (id) => id, (id) => make("img", { src: `photo/small/${id}`, alt: "" }), () => {});
  const words = positions.length === 1 ? photos[0]?.path ?? "" : counted(positions.length, "photo");
  byId("chosen").textContent = positions.length ? words : grid.order.length ? "End of this view" : "";
  byId("aside").textContent = !photos.length || any(({ setAside }) => !setAside) ? "Set aside" : "Bring back";
  byId("select-all").textContent = grid.target.ticked.size ? "Tick none" : "Tick all";
  byId("select-all").hidden = !grid.order.length;
  document.querySelector("footer").hidden = !page.isLoading && !grid.order.length;
  for (const button of document.querySelectorAll("footer button")) button.disabled = !positions.length;
  byId("accept").disabled = !any(canAccept);
  byId("keep").disabled = !any(({ label }) => label);
  byId("similar").disabled = positions.length > 1 || !grid.order.length;
  // Browsers limit how often an address may change, so it is written once more after a pause.
  if (!lastAddressChange) writeAddress();
  clearTimeout(lastAddressChange);
  lastAddressChange = setTimeout(() => {
    lastAddressChange = null;
    writeAddress();
  }, 100);
}

function writeAddress() {
  const at = Math.min(grid.target.current, grid.order.length - 1);
  const photo = grid.photoAt(at)?.path;
  if (page.isLoading || (grid.order.length && photo === undefined)) return;
  history.replaceState(history.state, "", addressOf(page.place, photo ? { photo, top: grid.firstInSight - at } : {}));
}

// Opens a view, as a step that the browser's Back button returns from.
export function visit(place) {
  inTurn(() => {
    writeAddress();
    history.pushState(null, "", addressOf(place));
    go(place);
  });
}

// Shows a view, and takes the newest model for the whole page. Until it has loaded there is no target.
export function go(target, spot = {}) {
  const place = { name: "", other: "", reversed: false, ...target };
  const texts = textsOf(place);
  Object.assign(page, { place, isLoading: true });
  if (viewer.isOpen()) viewer.setOpen(false);
  forgetProblem();
  byId("menu").ariaExpanded = false;
  byId("title").textContent = texts.title;
  byId("about").textContent = texts.about;
  byId("reverse").textContent = place.reversed ? "Most certain" : "Least certain";
  byId("need").hidden = place.view !== "look";
  byId("pair-filter").hidden = place.view !== "mixups";
  byId("mix-ups").hidden = byId("first-steps").hidden = true;
  Object.assign(byId("empty"), { hidden: false, textContent: "Ranking the photos…" });
  grid.show(place, []);
  draw();
  load(place, spot).catch((error) => {
    if (place !== page.place) return;
    page.isLoading = false;
    byId("empty").hidden = true;
    complain(error);
  });
}

async function load(place, { photo, top = 0 }) {
  const response = await post("order", place);
  const [order, found] = await Promise.all([response.json(), photo && call("find", { path: photo })]);
  if (place !== page.place) return; // Another view has come since.
  choice.generation = Number(response.headers.get("X-Generation"));
  await update();
  if (place !== page.place) return;
  byId("first-steps").hidden = page.state.hasModel || place.view !== "next";
  page.isLoading = false;
  if (place.view === "mixups") drawMixUps();
  grid.show(place, place.reversed ? order.reverse() : order);
  const at = grid.order.indexOf(found?.id);
  if (at >= 0) {
    grid.target.moveTo(at);
    grid.firstInSight = at + top;
  }
  const count = place.view === "mixups" ? page.state.mixUps.length : order.length;
  Object.assign(byId("empty"), { hidden: count > 0, textContent: textsOf(place).empty });
  draw();
  grid.draw();
  if (!document.activeElement.matches("input, select")) viewer.focusPhotos();
}

export function drawMixUps() {
  const wanted = plain(byId("pair-filter").value.trim());
  const row = ({ name, other, count, of }) => {
    const onclick = () => visit({ view: "confused", name, other });
    const text = make("span", {}, make("b", {}, name), ", taken for ", make("b", {}, other));
    return make("li", {}, make("button", { onclick }, text, make("span", {}, `${count} of ${of}`)));
  };
  const pairs = page.state.mixUps.filter(({ name, other }) => plain(`${name}\n${other}`).includes(wanted));
  byId("mix-ups").replaceChildren(...pairs.map(row));
  byId("mix-ups").hidden = false;
}

window.addEventListener("beforeunload", writeAddress);
