// Connects the mouse and the keys to the actions, and starts the page.
import { actions, download, enlarge, give, giveByKey, move, select } from "./actions.js";
import { byId } from "./dom.js";
import { complain } from "./messages.js";
import { draw, go, grid, page, update, visit } from "./page.js";
import { readAddress } from "./places.js";
import { inTurn, isBusy } from "./queue.js";
import { sortClasses } from "./sidebar.js";
import * as viewer from "./viewer.js";

const DOUBLE_CLICK_MS = 170;
const searchBox = byId("search").querySelector("input");
const KEYS = {
  l: actions.pick,
  Enter: actions.accept,
  k: actions.keep,
  Backspace: actions.clear,
  Delete: actions.clear,
  x: actions.aside,
  m: actions.similar,
  z: actions.undo,
  t: actions.retrain,
  n: actions.adopt,
  "?": actions.keys,
  "+": actions["zoom-in"],
  "=": actions["zoom-in"],
  "-": actions["zoom-out"],
  "/": () => searchBox.select(),
  " ": () => select((selection) => selection.toggle(selection.current)),
  a: () => viewer.isOpen() || select((selection) => selection.selectAll(true)),
  e: () => enlarge(),
  Escape: () => (viewer.isOpen() ? enlarge(false) : select((selection) => selection.selectAll(false))),
};

function onKey(event) {
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const isMenuOpen = byId("menu").ariaExpanded === "true" && byId("menu").offsetParent;
  if (document.querySelector(":modal") || isMenuOpen || event.altKey || !page.state) return;
  if (event.target.matches("input, select")) return key === "Escape" && viewer.focusPhotos();
  if (event.target.matches("button, summary, a") && ["Enter", " "].includes(key)) return;
  if ((event.ctrlKey || event.metaKey) && (event.shiftKey || !["a", "z"].includes(key))) return;
  const { columns } = grid.layout;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[key];
  const action = /^[1-9]$/.test(key) ? () => giveByKey(Number(key)) : KEYS[key];
  if (!step && !action) return;
  event.preventDefault();
  if (step) move(step, event.shiftKey);
  else if (!event.repeat) action(); // A key that is held down must not label a whole view.
}

let [selectedBeforeClick, lastClicked, lastClickTime] = [new Set(), null, 0];

function onPhotoClick(event) {
  const card = event.target.closest(".card");
  if (!card) return;
  const [at, pressed] = [Number(card.dataset.key), event.target.className];
  if (event.detail > 1 && lastClicked !== card) return; // The first click was on something that has gone.
  const hasModifier = event.ctrlKey || event.metaKey;
  const isToggling = hasModifier || (event.pointerType === "touch" && grid.selection.selected.size && pressed !== "zoom");
  const isDouble = event.detail === 2 && !pressed.match(/tick|zoom/) && !isToggling && !event.shiftKey;
  viewer.focusPhotos();
  select((selection) => {
    if (event.shiftKey) return selection.extendTo(at);
    const isFirstOfTwo = hasModifier && !selection.selected.size && at !== selection.current;
    if (isFirstOfTwo && grid.isInSight(selection.current)) selection.toggle(selection.current);
    if (isToggling || pressed === "tick") return selection.toggle(at);
    if (isDouble) {
      selection.selected = selectedBeforeClick;
    } else if (pressed !== "zoom") {
      selectedBeforeClick = selection.selected;
      selection.selectAll(false);
    }
    selection.moveTo(at);
  });
  if (pressed === "zoom" || isDouble) enlarge(true);
}

function onButtonClick(event) {
  const button = event.target.closest("button");
  const action = button?.dataset.digit ? () => give(button.dataset.name) : actions[button?.id];
  if (!action || !page.state) return;
  // After a click, Enter is meant for the photo again, and not for this button.
  if (event.detail && !button.closest("nav")) viewer.focusPhotos();
  // Quick clicks on a class all count, but not the two halves of a double click.
  const isTooQuick = button.id === "aside" || event.timeStamp - lastClickTime < DOUBLE_CLICK_MS;
  if (event.detail < 2 || !isTooQuick || button.closest("#viewer")) action();
}

// Training goes on in the server, and labels may come from elsewhere.
async function poll() {
  if (!document.hidden) await update().catch(complain);
  setTimeout(poll, 1000);
}

document.addEventListener("keydown", onKey);
document.addEventListener("click", onButtonClick);
window.addEventListener("click", (event) => {
  [lastClicked, lastClickTime] = [event.target.closest(".card"), event.timeStamp];
});
byId("grid").onclick = onPhotoClick;
for (const view of ["search", "words"]) {
  byId(view).onsubmit = (event) => {
    const input = event.target.querySelector("input");
    event.preventDefault();
    input.blur();
    visit(input.value.trim() ? { view, name: input.value.trim() } : { view: "all" });
  };
}
byId("class-filter").oninput = draw;
byId("class-order").onchange = () => {
  sortClasses(page.state.classes);
  draw();
};
for (const link of document.querySelectorAll("a[download][href]")) {
  link.onclick = (event) => {
    event.preventDefault();
    download(link).catch(complain);
  };
}
window.addEventListener("popstate", () => inTurn(() => go(...readAddress())));
window.addEventListener("beforeunload", (event) => isBusy() && event.preventDefault());
update().then(() => go(...readAddress())).catch(complain).then(poll);
