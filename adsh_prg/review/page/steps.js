// Saves a step, and takes steps back. Each tab remembers its own.
import { call, post } from "./api.js";
import { confirmed } from "./dialogs.js";
import { byId, remembered } from "./dom.js";
import { forgetProblem } from "./messages.js";
import { grid, page, shownClass, update, visit } from "./page.js";
import { dropWaiting } from "./queue.js";

export const say = (text) => (byId("saved").textContent = text);

export function refuse(reason) {
  say(`Not changed: ${reason}`);
  dropWaiting();
}

// Resolves to the server's answer with its `revision`, or to null if the user has cancelled.
async function send(route, body, verb) {
  say("Saving…");
  const response = await post(route, body).catch((error) => {
    say("Not saved");
    throw error;
  });
  const answer = await response.json();
  if (!answer.question) {
    forgetProblem();
    say("Saved");
    return { ...answer, revision: Number(response.headers.get("X-Revision")) };
  }
  say("");
  await Promise.all([update(), grid.refresh()]); // so that the page shows what the question is about
  if (await confirmed(answer.question, `${verb} anyway`)) return send(route, { ...body, despite: true }, verb);
  refuse("cancelled");
  return null;
}

const push = (stack, revision) => revision && remembered.set(stack, [...remembered.get(stack), revision]);
const remove = (stack, revision) => remembered.set(stack, remembered.get(stack).filter((each) => each !== revision));

export async function save(route, body, verb = "Save") {
  const answer = await send(route, body, verb);
  push("steps", answer?.revision);
  if (answer?.revision) remembered.set("undone", []);
  return answer;
}

// This tab's last step. Anything that was done elsewhere is taken back only after a question.
export async function undo() {
  const { lastStep } = await call("state");
  let revision = remembered.get("steps").at(-1);
  if (!revision || (lastStep?.isEdit && lastStep.revision > revision)) {
    if (!lastStep) return refuse("there is nothing to undo");
    const question = `The last step that can be undone is an older one, or from elsewhere. Undo it?\n\n${lastStep.description}`;
    if (!(await confirmed(question, "Undo"))) return refuse("cancelled");
    revision = lastStep.revision;
  }
  const answer = await send("undo", { revision }, "Undo");
  if (!answer) return;
  remove("steps", revision);
  push("undone", answer.revision);
  await show(answer, answer.description);
}

export async function redo() {
  const revision = remembered.get("undone").at(-1);
  if (!revision) return refuse("there is nothing to redo");
  const answer = await send("redo", { revision }, "Redo");
  if (!answer) return;
  remove("undone", revision);
  push("steps", answer.revision);
  await show(answer, `redo: ${answer.description}`);
}

// The photo that the step was about becomes the target.
async function show({ id }, words) {
  say(words);
  // After a reload, a photo that had its label is no longer in a view of unlabelled ones.
  if (id != null && ["next", "checks", "unfamiliar", "look"].includes(page.place.view)) grid.include(id);
  if (grid.order.includes(id)) {
    grid.target.moveTo(grid.order.indexOf(id));
    grid.reveal();
  } else if (id != null) {
    dropWaiting(); // They were meant for that photo, which this view lacks.
  }
  await Promise.all([update(), grid.refresh()]); // The step may have changed the classes too.
  if (page.place.view === "class" && !shownClass()) {
    dropWaiting();
    visit({ view: "next" });
  }
}
