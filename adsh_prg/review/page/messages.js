// Errors, notices and the offer of a new model. They have a row of their own, and cover no photo.
import { UNREACHABLE } from "./api.js";
import { byId, fill, make, remembered } from "./dom.js";

const problem = byId("problem");
problem.lastChild.onclick = forgetProblem;

// It stays until the next thing that the user does has worked.
export function complain(error) {
  problem.hidden = false;
  problem.firstChild.textContent = error.message;
}

export function forgetProblem() {
  problem.hidden = true;
}

export function forgetLostConnection() {
  if (problem.firstChild.textContent === UNREACHABLE) forgetProblem();
}

// Only the first line shows until one is opened.
export function showNotices(texts) {
  const dismissed = remembered.get("dismissed");
  const create = (text) => {
    const onclick = () => {
      remembered.set("dismissed", [...remembered.get("dismissed"), text]);
      notice.remove();
    };
    const [first, ...rest] = (text[0].toUpperCase() + text.slice(1)).split("\n");
    const words = rest.length ? make("details", {}, make("summary", {}, first), rest.join("\n")) : make("span", {}, first);
    const notice = make("div", {}, words, make("button", { onclick }, "Dismiss"));
    return notice;
  };
  const shown = texts.filter((text) => !dismissed.includes(text));
  fill(byId("notices"), shown, (text) => text, create, () => {});
}

export function offer(text) {
  byId("offer").hidden = !text;
  byId("offer").firstChild.textContent = text;
}
