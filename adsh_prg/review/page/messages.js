// Errors, warnings and the offer of a new model. They float, so that no photo moves.
import { UNREACHABLE } from "./api.js";
import { byId, fill, make, remembered } from "./dom.js";

const problem = byId("problem");
problem.lastChild.onclick = () => (problem.hidden = true);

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

export function showNotices(texts) {
  const dismissed = remembered.get("dismissed");
  const create = (text) => {
    const onclick = () => {
      remembered.set("dismissed", [...remembered.get("dismissed"), text]);
      notice.remove();
    };
    const notice = make("div", {}, make("span", {}, text), make("button", { onclick }, "Dismiss"));
    return notice;
  };
  const shown = texts.filter((text) => !dismissed.includes(text));
  fill(byId("notices"), shown, (text) => text, create, () => {});
}

export function offer(text) {
  byId("offer").hidden = !text;
  byId("offer").firstChild.textContent = text;
}
