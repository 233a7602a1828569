// The Rate tab. Gradio runs this once, with the tab's `element` and its `server`.
// The sign-in and the drafts are read from local storage at each use, as other tabs change them.
const SIGN_IN = "segue-sign-in";
const PATIENCE = 20000;  // Milliseconds to wait for the server.
const SETTLING = 500;  // Milliseconds in which a new dialogue ignores the rest of a double click.
const UNREACHABLE = "The server could not be reached. What you entered is kept: try again.";
const FINISHING = ["rated", "flagged", "practised"];

let chats, lastAction;
let question = 0;

const find = (selector) => element.querySelector(selector);
const read = (key) => JSON.parse(localStorage.getItem(key));
const write = (key, value) => localStorage.setItem(key, JSON.stringify(value));

// Each participant of each study has a sign-in of their own.
const signInKey = () => [SIGN_IN, ...Object.values(segue.invitation() ?? {})].join(" ").toLowerCase();

// A draft belongs to one rater and one text, so it cannot turn up under another dialogue.
const draftKey = () => {
  const { rater, study, number, seen } = find(".rate")?.dataset ?? {};
  return `segue-draft ${rater} ${study} ${number} ${seen}`;
};

async function send(fields) {
  if (element.ariaBusy === "true") return;
  element.ariaBusy = "true";
  const key = signInKey();
  const saved = read(key);
  const reply = await Promise.race([
    server.rate({ saved, chats, fields: { ...find(".rate")?.dataset, ...fields, ...segue.invitation() } }),
    new Promise((resolve) => setTimeout(resolve, PATIENCE)),
  ]).catch(() => null);
  element.ariaBusy = "false";
  if (!reply?.html) return refuse(reply?.refusal ?? UNREACHABLE);
  // Only a change is written, or a slow reply could undo what another tab has done since.
  const isChanged = ([name, value]) => value !== (saved?.[name] ?? "");
  write(key, { ...read(key), ...Object.fromEntries(Object.entries(reply.saved).filter(isChanged)) });
  if (reply.taken && FINISHING.includes(fields.action)) localStorage.removeItem(draftKey());
  lastAction = fields.action;
  show(reply.html);
}

function refuse(message) {
  find(".refusal")?.remove();
  const note = Object.assign(document.createElement("p"), { className: "refusal", role: "alert" });
  note.textContent = message;
  (find(".work") ?? element).append(note);
  note.scrollIntoView({ block: "nearest" });
}

function show(html) {
  const before = draftKey();
  element.innerHTML = html;
  const [panel, form, start] = [".rate", ".sheet", "[data-focus]"].map(find);
  const draft = form && read(draftKey());
  for (const [name, value] of Object.entries(draft ?? {})) {
    if (form.elements[name]) form.elements[name].value = value;
  }
  dropMoot();
  form?.classList.toggle("drafted", Boolean(draft));
  markQuestion(0);
  start.focus({ preventScroll: true });
  if (draftKey() === before) return find(".sheet .note + .row")?.scrollIntoView({ block: "nearest" });
  const { top, bottom } = start.getBoundingClientRect();
  if (top < 0 || bottom > innerHeight) start.scrollIntoView();
  panel.classList.add("settling");
  setTimeout(() => panel.classList.remove("settling"), SETTLING);
}

const questions = () => [...element.querySelectorAll(".scale:enabled")];

// A question is not asked where the one that it needs has its lowest score.
function dropMoot() {
  for (const scale of element.querySelectorAll(".scale[data-needs]")) {
    const lowest = scale.form.elements[scale.dataset.needs][0];
    scale.disabled = lowest.checked || lowest.matches(":disabled");
  }
}

function markQuestion(number) {
  question = number;
  for (const scale of element.querySelectorAll(".scale")) scale.classList.toggle("current", scale === questions()[number]);
}

addEventListener("segue-rate", ({ detail: [olderSignIn, owned] }) => {
  if (olderSignIn?.code && !read(SIGN_IN)) write(SIGN_IN, olderSignIn);
  localStorage.removeItem("segue-rater");
  chats = owned;
  send({});
});

element.addEventListener("input", ({ target: { form } }) => {
  if (!form.matches(".sheet")) return;
  write(draftKey(), Object.fromEntries(new FormData(form)));
  form.classList.add("drafted");
});

element.addEventListener("submit", (event) => {
  event.preventDefault();
  const fields = Object.fromEntries(new FormData(event.target, event.submitter));
  if (fields.participant && fields.value) fields.action = "resume";  // Enter presses Start.
  if (fields.participant && fields.participant.trim() !== segue.invitation().participant) {
    // In the address, an id that was typed outlasts a reload, and no later user of the browser sees it.
    const typed = new URLSearchParams({ study: segue.invitation().link, participant: fields.participant });
    history.replaceState(null, "", `${location.pathname}#${typed}`);
  }
  // These two need no ticks, so a key that is struck twice would answer a dialogue unread.
  const isRepeat = ["flagged", "skipped"].includes(lastAction) && fields.action === lastAction;
  if (!(isRepeat && find(".settling"))) send(fields);
});

element.addEventListener("click", (event) => {
  const { target } = event;
  if (event.detail > 1 && target.value === "flagged") {  // A slow double click.
    event.preventDefault();
    target.blur();
  }
  if (target.matches(".scale input")) {
    element.querySelector("button:focus")?.blur();  // Or Enter would press it, and not save.
    dropMoot();
    markQuestion((questions().indexOf(target.closest(".scale")) + 1) % questions().length);
  }
  const button = target.closest("button[data-action]");
  if (button && (!button.dataset.confirm || confirm(button.dataset.confirm))) send(button.dataset);
});

// Each control names its own key in `data-key`.
addEventListener("keydown", (event) => {
  const work = find(".work");
  if (!work?.checkVisibility() || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input:not([type=radio]), textarea")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  if (event.key === "Enter" && event.target.matches("button, a")) return;
  if (event.repeat || element.ariaBusy === "true") return;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const within = /^\d$/.test(key) ? questions()[question] : work;
  const control = within?.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (!control) return;
  event.preventDefault();
  if (control.name === "comment") return control.focus();
  control.click();
  if (control.type !== "radio") return;
  (question ? questions()[question] : find(".sheet .row")).scrollIntoView({ block: "nearest" });
});
