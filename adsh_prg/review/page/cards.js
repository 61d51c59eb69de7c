// How one photo is shown.
import { make, percent } from "./dom.js";

// A label gives way only to a proposal, which has no confidence.
export function canAccept({ guess, label, setAside, confidence, isConfirmed, isTest, wasAside }) {
  if (wasAside) return true;
  if (!guess || setAside || isTest || guess === label) return false;
  return !label || (confidence === null && !isConfirmed);
}

// Two lines, each a name and a figure. Only a name is ever shortened.
export function captionOf(photo) {
  const { label, guess, confidence, doubt } = photo;
  if (photo.isGone) return [["Gone or replaced"], []];
  if (photo.wasAside) return [["Was set aside"], ["keep it so?"]];
  if (photo.setAside) return [["Set aside"], [label]];
  if (photo.said?.length) return [[photo.said[0]], [`or ${photo.said.slice(1).join(" or ")}`]];
  const figure = doubt ? `doubt ${percent(doubt)}` : confidence === null ? "" : percent(confidence);
  const proposal = canAccept(photo) ? [`${guess}?`, figure] : [];
  const role = photo.isCheck ? ["check"] : null;
  if (label) return [[`✓ ${label}`], photo.isTest ? ["test photo"] : role ?? proposal];
  if (!proposal.length) return [["No label"], role ?? []];
  return [proposal, photo.flagged ? [`⚑ ${photo.flagged}`] : []];
}

export function makeCard() {
  const button = (className, title, sign) => make("button", { className, title, tabIndex: -1 }, sign);
  const line = () => make("p", {}, make("span", { className: "name" }), make("span"));
  const image = make("img", { alt: "", draggable: false });
  const parts = [image, button("tick", "Select", "✓"), button("zoom", "Enlarge", "⤢"), line(), line()];
  const card = make("li", { className: "card", role: "option" }, ...parts);
  image.onerror = () => card.classList.add("missing");
  image.onload = () => card.classList.remove("missing");
  return card;
}

// `version` changes once the server has looked at the folder again, where a photo may have moved.
export function drawCard(card, photo, version) {
  const image = card.firstChild;
  const mayBeBack = card.classList.contains("missing") || photo.isGone;
  if (!image.src || (mayBeBack && card.dataset.version !== String(version))) {
    image.src = `photo/small/${photo.id}${image.src ? `?${version}` : ""}`;
    card.dataset.version = version;
  }
  card.title = photo.path;
  card.classList.toggle("labelled", Boolean(photo.label) && !photo.setAside);
  card.classList.toggle("aside", photo.setAside);
  captionOf(photo).forEach(([name = "", figure = ""], at) => {
    const [left, right] = card.querySelectorAll("p")[at].children;
    if (left.textContent !== name) left.textContent = name;
    if (right.textContent !== figure) right.textContent = figure;
  });
}
