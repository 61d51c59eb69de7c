// The target, enlarged. The buttons below it and all keys go on working.
import { request } from "./api.js";
import { captionOf } from "./cards.js";
import { byId, fill, make } from "./dom.js";

const [dialog, stage, classChoice] = [byId("viewer"), byId("stage"), byId("why-class")];
const image = stage.firstChild;
const [GREATEST_ZOOM, PAN_SHARE, LEAST_DRAG] = [16, 0.25, 5];
let [shown, zoom, showsWhy] = [{}, 1, false]; // `shown` has the id, the version and the class of any heat map.
let redraw = () => {};

export const isOpen = () => dialog.open;
export const isZoomed = () => dialog.open && zoom > 1;

export function setOpen(isWanted) {
  document.querySelector("main").inert = isWanted;
  shown = {};
  if (isWanted) dialog.show();
  else dialog.close();
  focusPhotos();
}

export function focusPhotos() {
  (dialog.open ? stage : byId("grid")).focus({ preventScroll: true });
}

export function toggleWhy() {
  showsWhy = !showsWhy;
  redraw();
}

// `classes` are those of the model.
export function draw(id, photo, version, classes) {
  redraw = () => draw(id, photo, version, classes);
  // A photo that failed to load may have been found under another path since.
  const isOther = id !== shown.id || (image.hidden && version !== shown.version);
  const likeliest = photo?.guessNumber ?? photo?.classNumber;
  const canExplain = classes.some(({ number }) => number === likeliest) || Boolean(photo?.label && classes.length);
  const update = (option, { name, number }) => Object.assign(option, { value: number, textContent: name });
  fill(classChoice, classes, ({ number }) => number, () => make("option"), update);
  if (isOther || shown.likeliest !== likeliest) classChoice.value = likeliest;
  if (!classChoice.value) classChoice.selectedIndex = 0;
  const why = showsWhy && canExplain ? classChoice.value : "";
  Object.assign(byId("why"), { disabled: !canExplain, ariaPressed: Boolean(why) });
  classChoice.hidden = !why;
  const needsPicture = isOther || why !== shown.why;
  shown = { id, version, why, likeliest };
  if (isOther) {
    image.hidden = true; // or the picture before would stand above this one's name
    zoom = 1;
    zoomBy(1);
  }
  if (needsPicture) load();
  byId("viewer-path").textContent = photo?.path ?? "";
  byId("viewer-caption").textContent = photo ? captionOf(photo).flat().join(" ") : "";
}

async function load() {
  const { id, version, why } = shown;
  const isStillWanted = () => id === shown.id && why === shown.why;
  if (image.hidden || !why) image.src = `photo/${zoom > 1 ? "full" : "large"}/${id}?${version}`;
  byId("why-note").textContent = why && "Working out the heat map…";
  if (!why) return;
  try {
    const content = await (await request(`why/${why}/${id}`)).blob();
    if (!isStillWanted()) return;
    URL.revokeObjectURL(image.src);
    image.src = URL.createObjectURL(content);
    byId("why-note").textContent = "The bright parts speak for";
  } catch (error) {
    if (isStillWanted()) byId("why-note").textContent = error.message;
  }
}

// The point at these shares of the window stays where it is.
export function zoomBy(factor, [x, y] = [0.5, 0.5]) {
  const before = zoom;
  zoom = Math.max(1, Math.min(GREATEST_ZOOM, zoom * factor));
  const [left, top] = [x * stage.clientWidth, y * stage.clientHeight];
  const [fromLeft, fromTop] = [stage.scrollLeft + left, stage.scrollTop + top];
  image.style.width = image.style.height = `${100 * zoom}%`;
  stage.scrollTo((fromLeft * zoom) / before - left, (fromTop * zoom) / before - top);
  stage.classList.toggle("zoomed", zoom > 1);
  if (before === 1 && zoom > 1 && !shown.why) load();
}

export function pan(right, down) {
  stage.scrollBy(right * PAN_SHARE * stage.clientWidth, down * PAN_SHARE * stage.clientHeight);
}

let dragged = 0; // pixels since the button went down

image.onload = () => (image.hidden = false);
image.onpointerdown = () => (dragged = 0);
image.onpointermove = ({ buttons, pointerType, movementX, movementY }) => {
  if (!buttons || pointerType === "touch") return; // A finger scrolls by itself.
  dragged += Math.abs(movementX) + Math.abs(movementY);
  stage.scrollBy(-movementX, -movementY);
};
image.onclick = ({ clientX, clientY }) => {
  const { left, top, width, height } = stage.getBoundingClientRect();
  if (dragged < LEAST_DRAG) zoomBy(zoom > 1 ? 0 : 3, [(clientX - left) / width, (clientY - top) / height]);
};
classChoice.onchange = () => {
  redraw();
  focusPhotos();
};
