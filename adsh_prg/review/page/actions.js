// What the buttons and the keys do. Each acts on the target as it is when its turn comes.
import { call, request } from "./api.js";
import { canAccept } from "./cards.js";
import { ask, choicesFor, confirmed } from "./dialogs.js";
import { byId, counted, make, remembered } from "./dom.js";
import { complain, forgetProblem } from "./messages.js";
import { checksToDraw } from "./need.js";
import { go, grid, page, shownClass, update, visit } from "./page.js";
import { inTurn, watchForDrop } from "./queue.js";
import { inOrder } from "./sidebar.js";
import { redo, refuse, save, say, undo } from "./steps.js";
import * as viewer from "./viewer.js";

const MANY_PHOTOS = 200; // More than anyone has looked at, so a change to them is confirmed first.

// Whether a change of these photos is what the user means. Some may be out of sight.
async function isMeant(positions, count) {
  const unseen = viewer.isOpen() ? [] : positions.filter((at) => !grid.isInSight(at));
  if (unseen.length === positions.length) {
    grid.reveal(positions[0]);
    refuse("it was out of sight");
    return false;
  }
  const isUnchecked = count > MANY_PHOTOS || (unseen.length && grid.target.isWhole);
  if (!isUnchecked || (await confirmed(`Change ${counted(count, "photo")}, some of them out of sight?`, "Change"))) return true;
  refuse("cancelled");
  return false;
}

// `changeOf(photo, areAllAside)` gives what to send for a photo, or nothing to leave it alone.
async function change(changeOf) {
  const { positions } = grid.target;
  if (!positions.length) return refuse("no photo was chosen");
  const photos = await grid.photosAt(positions);
  const areAllAside = photos.every(({ setAside }) => setAside);
  // Among others, a photo that is set aside stays as it is.
  const changes = photos.flatMap((photo) => {
    const { id, classNumber, setAside } = photo;
    const fields = (areAllAside || !setAside) && changeOf(photo, areAllAside);
    return fields ? [{ id, ...fields, seen: { classNumber, setAside } }] : [];
  });
  if (!(await isMeant(positions, changes.length))) return;
  // Enter is a habit, and must not skip a check, which has no guess to accept.
  if (!changes.length && photos.some(({ isCheck, label }) => isCheck && !label)) return refuse("give this check its class");
  if (changes.length && !(await save("label", { changes }))) return;
  grid.target.pass(positions);
  grid.reveal();
  if (changes.some(({ isNewClass }) => isNewClass)) await update(); // The next key may be its own.
  else update().catch(complain);
  await grid.refresh();
}

function label({ name, number, isNew }) {
  const fields = { label: name, classNumber: number, isNewClass: isNew };
  return change((photo, areAllAside) => (areAllAside ? { ...fields, setAside: false } : fields));
}

// `isWanted` picks the class, among those that there are by its turn.
export function give(isWanted) {
  inTurn(() => {
    const found = page.state.classes.find(isWanted);
    return found ? label(found) : refuse("there is no such class");
  });
}

const changeInTurn = (changeOf) => () => inTurn(() => change(changeOf));

export function retarget(how) {
  inTurn(() => {
    how(grid.target);
    grid.draw();
  });
}

export function move(right, down, isTicking = false) {
  inTurn(() => {
    const { target } = grid;
    if (viewer.isZoomed()) return viewer.pan(right, down);
    const position = target.current + right + down * (viewer.isOpen() ? 1 : grid.layout.columns);
    if (isTicking && !viewer.isOpen()) target.extendTo(position);
    else target.moveTo(position);
    grid.reveal();
  });
}

function step(by) {
  retarget((target) => target.moveTo(target.current + by));
  inTurn(() => grid.reveal());
}

export function enlarge(isWanted) {
  inTurn(() => {
    const opens = (isWanted ?? !viewer.isOpen()) && grid.order.length > 0;
    if (opens) grid.target.moveTo(grid.target.current);
    // So that the browser's Back button closes it.
    if (opens && !history.state?.isViewer) history.pushState({ isViewer: true }, "");
    if (opens !== viewer.isOpen()) viewer.setOpen(opens);
    grid.draw();
  });
}

function classOptions(without) {
  const others = inOrder(page.state.classes).filter(({ number }) => number !== without);
  return others.map(({ name, number, labels }) => ({ name, number, note: counted(labels, "label") }));
}

function changeClass(route, body, then = () => {}, verb = undefined) {
  viewer.focusPhotos();
  inTurn(async () => {
    const answer = await save(route, body, verb);
    await update();
    if (answer) then(answer);
  });
}

function showNewClass({ name, isNew }) {
  if (!isNew) say(`There is a class “${name}” already`);
  else if (page.state.readsText) visit({ view: "class", name });
}

function drawChecks(count, topsUp) {
  inTurn(async () => {
    const { drawable } = page.state;
    const warning = `Draw ${counted(count, "check")}, of the ${drawable.toLocaleString("en")} photos that are left? Checks never train, and a draw cannot be undone.`;
    if ((count > MANY_PHOTOS || 2 * count > drawable) && !(await confirmed(warning, "Draw"))) return refuse("cancelled");
    await save("draw-checks", { count, topsUp });
    remembered.set("steps", []); // A draw stays, so Undo must ask before it reaches past one.
    visit({ view: "checks" });
  });
}

export async function download(link) {
  const name = link.getAttribute("href");
  say("Preparing the file…");
  const content = await (await request(name).finally(() => say(""))).blob();
  forgetProblem();
  make("a", { href: URL.createObjectURL(content), download: name }).click();
}

function retrain() {
  inTurn(async () => {
    await update();
    if (byId("retrain").disabled) return;
    forgetProblem();
    await call("retrain", {});
    await update();
  });
}

const adopt = () => inTurn(() => byId("offer").hidden || go(page.place));

// By the ids of their buttons.
export const actions = {
  // It opens without a photo too, or the letters of the name would act as keys.
  pick() {
    const [count, isDropped] = [grid.target.positions.length, watchForDrop()];
    ask(count ? `Class of ${counted(count, "photo")}` : "Class", { options: classOptions }, (choice) => {
      viewer.focusPhotos();
      if (isDropped()) return refuse("it was typed behind a step that was not done");
      inTurn(() => label(choice.typed ? choicesFor(choice.typed, classOptions(), true)[0] : choice));
    });
  },
  accept: changeInTurn((photo) => {
    if (photo.wasAside) return { setAside: true };
    return canAccept(photo) && { label: photo.guess, classNumber: photo.guessNumber };
  }),
  keep: changeInTurn(({ label, classNumber }) => label && { label, classNumber }),
  clear: changeInTurn(() => ({ label: "" })),
  aside: changeInTurn((photo, areAllAside) => ({ setAside: !areAllAside })),
  similar: () =>
    inTurn(async () => {
      if (grid.target.positions.length > 1 || !grid.order.length) return;
      const [photo] = await grid.photosAt([Math.min(grid.target.current, grid.order.length - 1)]);
      visit({ view: "similar", name: photo.path });
    }),
  "draw-checks": () => byId("check-count").reportValidity() && drawChecks(byId("check-count").valueAsNumber, true),
  "need-draw": () => drawChecks(checksToDraw(page.state), false),
  "need-checks": () => visit({ view: "checks" }),
  "need-retrain": retrain,
  "need-adopt": adopt,
  undo: () => inTurn(undo),
  redo: () => inTurn(redo),
  "select-all": () => retarget((target) => target.tickAll(!target.ticked.size)),
  "add-class": () => ask("Name of the new class", {}, ({ name }) => changeClass("add-class", { name }, showNewClass)),
  rename() {
    const { name: old, number: oldNumber } = shownClass();
    ask(`New name of ${old}`, { value: old, newNote: "" }, ({ name }) => changeClass("rename-class", { old, oldNumber, name }));
  },
  merge() {
    const { name, number } = shownClass();
    ask(`Merge ${name} into`, { options: () => classOptions(number), allowsNew: false }, (into) => {
      const body = { name, nameNumber: number, into: into.name, intoNumber: into.number };
      changeClass("merge-class", body, (kept) => visit({ view: "class", name: kept.name }));
    });
  },
  async delete() {
    const { name, number, allLabels } = shownClass();
    if (await confirmed(`Delete the class ${name} and its ${counted(allLabels, "label")}?`, "Delete")) {
      changeClass("delete-class", { name, nameNumber: number, labels: allLabels }, () => visit({ view: "next" }), "Delete");
    }
  },
  retrain,
  adopt,
  why() {
    enlarge(true);
    inTurn(viewer.toggleWhy);
  },
  reverse: () => visit({ ...page.place, reversed: !page.place.reversed }),
  previous: () => step(-1),
  following: () => step(1),
  "zoom-in": () => viewer.zoomBy(2),
  "zoom-out": () => viewer.zoomBy(0.5),
  close: () => enlarge(false),
  keys: () => byId("help").showModal(),
  menu() {
    enlarge(false);
    byId("menu").ariaExpanded = byId("menu").ariaExpanded !== "true";
  },
};
