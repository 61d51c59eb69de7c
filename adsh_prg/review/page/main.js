// Connects the mouse and the keys to the actions, and starts the page.
import { actions, download, enlarge, give, move, retarget } from "./actions.js";
import { byId } from "./dom.js";
import { complain } from "./messages.js";
import { startNeed } from "./need.js";
import { draw, drawMixUps, go, grid, page, update, visit } from "./page.js";
import { readAddress } from "./places.js";
import { inTurn, isBusy, isInDroppedBurst } from "./queue.js";
import { sortClasses } from "./sidebar.js";
import * as viewer from "./viewer.js";

const DOUBLE_CLICK_MS = 170;
const searchBox = byId("search").querySelector("input");
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const KEYS = {
  Enter: actions.accept,
  k: actions.keep,
  Backspace: actions.clear,
  Delete: actions.clear,
  x: actions.aside,
  z: actions.undo,
  y: actions.redo,
  l: actions.pick,
  m: actions.similar,
  t: actions.retrain,
  n: actions.adopt,
  w: actions.why,
  "?": actions.keys,
  "+": actions["zoom-in"],
  "=": actions["zoom-in"],
  "-": actions["zoom-out"],
  "/": () => searchBox.select(),
  a: () => retarget((target) => viewer.isOpen() || target.tickAll(true)),
  e: () => enlarge(),
  " ": () => enlarge(),
  Escape: () => (viewer.isOpen() ? enlarge(false) : retarget((target) => target.tickAll(false))),
};

function onKey(event) {
  let key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if (key === "z" && event.shiftKey) key = "y";
  const isMenuOpen = byId("menu").ariaExpanded === "true" && byId("menu").offsetParent;
  if (document.querySelector(":modal") || isMenuOpen || event.altKey || !page.state) return;
  if (event.target.matches("input, select")) return key === "Escape" && viewer.focusPhotos();
  if (event.target.matches("button, summary, a") && ["Enter", " "].includes(key)) return;
  if ((event.ctrlKey || event.metaKey) && !["a", "z", "y"].includes(key)) return;
  const action = /^[1-9]$/.test(key) ? () => give((each) => each.key === Number(key)) : KEYS[key];
  if (!(action || ARROWS[key])) return;
  event.preventDefault();
  if (ARROWS[key]) return move(...ARROWS[key], event.shiftKey);
  if (event.repeat) return; // A key that is held down must not label a whole view.
  // L still opens its dialog, which then swallows the name.
  if (!isInDroppedBurst() || key === "l") action();
}

let [lastClicked, lastClickTime] = [null, 0];

function onPhotoClick(event) {
  const card = event.target.closest(".card");
  if (!card) return;
  const [at, pressed] = [Number(card.dataset.key), event.target.className];
  if (event.detail > 1 && lastClicked !== card) return; // The first click was on something that has gone.
  const hasModifier = event.ctrlKey || event.metaKey;
  const isTapAmongTicked = event.pointerType === "touch" && grid.target.ticked.size && pressed !== "zoom";
  const isToggling = hasModifier || isTapAmongTicked || pressed === "tick";
  viewer.focusPhotos();
  retarget((target) => {
    if (event.shiftKey) return target.extendTo(at);
    const isSecond = hasModifier && !target.ticked.size && at !== target.current;
    if (isSecond && grid.isInSight(target.current)) target.toggle(target.current);
    if (isToggling) target.toggle(at);
    else target.moveTo(at);
  });
  if (pressed === "zoom" || (event.detail === 2 && !isToggling && !event.shiftKey)) enlarge(true);
}

function onButtonClick(event) {
  const button = event.target.closest("button");
  const action = button?.dataset.number ? () => give(({ number }) => `${number}` === button.dataset.number) : actions[button?.id];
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
byId("pair-filter").oninput = drawMixUps;
startNeed(() => grid.show(page.place, []), () => inTurn(() => go(page.place)));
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
window.addEventListener("popstate", () => (viewer.isOpen() ? enlarge(false) : inTurn(() => go(...readAddress()))));
window.addEventListener("beforeunload", (event) => isBusy() && event.preventDefault());
update().then(() => go(...readAddress())).catch(complain).then(poll);
