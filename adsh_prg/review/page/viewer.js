// The framed photo, enlarged. The buttons below it and all keys go on working, on this photo alone.
import { captionOf } from "./cards.js";
import { byId } from "./dom.js";

const [dialog, stage] = [byId("viewer"), byId("stage")];
const image = stage.firstChild;
const GREATEST_ZOOM = 16;
let [shownId, shownVersion, zoom] = [null, 0, 1];

export const isOpen = () => dialog.open;

export function setOpen(isWanted) {
  document.querySelector("main").inert = isWanted;
  shownId = null;
  if (isWanted) dialog.show();
  else dialog.close();
  focusPhotos();
}

export function focusPhotos() {
  (dialog.open ? stage : byId("grid")).focus({ preventScroll: true });
}

export function draw(id, photo, version) {
  // A photo that failed to load may have been found under another path since.
  if (id !== shownId || (image.hidden && version !== shownVersion)) {
    [shownId, shownVersion] = [id, version];
    image.hidden = true; // or the picture before would stand above this one's name
    zoomBy(0);
  }
  byId("viewer-path").textContent = photo?.path ?? "";
  byId("viewer-caption").textContent = photo ? captionOf(photo).flat().join(" ") : "";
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
  const address = `photo/${zoom > 1 ? "full" : "large"}/${shownId}?${shownVersion}`;
  if (image.hidden || (zoom > 1 && !image.src.endsWith(address))) image.src = address;
}

image.onload = () => (image.hidden = false);
image.onclick = ({ clientX, clientY }) => {
  const { left, top, width, height } = stage.getBoundingClientRect();
  zoomBy(zoom > 1 ? 0 : 3, [(clientX - left) / width, (clientY - top) / height]);
};
