// The offer of better replies. Gradio runs this once, with its `element`, `server` and `trigger`.
// The strip is changed in place, so that a moving bar does not take the keyboard's focus away.
const POLL = 700;  // Milliseconds between looks at a load.

const find = (selector) => element.querySelector(selector);
let latest = 0;
let timer;

async function ask(action) {
  clearTimeout(timer);
  const number = ++latest;
  const ticket = document.querySelector(".results")?.dataset.ticket;
  const reply = await server.switch({ action, ticket, secret: segue.resultsSecret() }).catch(() => null);
  if (number !== latest) return;
  if (reply?.stage) show(reply);
  if (find(".better").dataset.stage === "loading") timer = setTimeout(ask, POLL);
}

function show(reply) {
  const { dataset } = find(".better");
  const hadFocus = element.contains(document.activeElement);
  if ((dataset.stage === "on") !== (reply.stage === "on")) trigger("change");
  dataset.stage = reply.stage;
  // A screen reader would repeat a status that is set again.
  if (find("b").textContent !== reply.title) find("b").textContent = reply.title ?? "";
  find("span").textContent = reply.detail ?? "";
  if ("share" in reply) find("progress").value = reply.share;
  else find("progress").removeAttribute("value");
  for (const button of element.querySelectorAll("button")) {
    button.textContent = reply[button.name] ?? "";
    button.hidden = !reply[button.name];
  }
  if (hadFocus && !find("button:focus:not([hidden])")) find("button:not([hidden])")?.focus();
}

element.addEventListener("click", ({ target, detail }) => {
  if (target.matches("button") && detail < 2) ask(target.name);  // A double click would cancel.
});
// The operator signs in under Results, and another browser tab may have turned the switch.
document.addEventListener("click", ({ target }) => target.closest("[role=tab]") && ask());
addEventListener("focus", () => ask());
ask();
