// One action at a time: a second one, sent with the page's old state, could undo the first.
// Typing never waits, and what was typed stays on the page until the server has taken it.
window.segue = {
  waiting: false,
  shown: null,  // What the server last told this tab of its chat: see Visit.shown.
  chosen: [null, null],  // The system and the writer.
  outbox: [],  // Messages and guesses, oldest first.
  drafts: {},  // Text for a box that is not on the page yet.
  reply: null,  // The turn that is being written: see drafts.py.
  retyped: null,  // A target that was typed during an action, whose answer must not replace it.
  doubtful: null,  // The text that has been sent but not answered.
  hasArrived: false,
  isCutOff: false,  // Gradio has lost the server, and sends nothing more until it reloads the page.
  kept: null,  // What the tab held before it was reloaded.
  key: "segue",  // Under which it holds that.

  hold(waiting) {
    this.waiting = waiting;
    document.body.classList.toggle("waiting", waiting);
    if (waiting) return;
    this.showDraft("");
    setTimeout(() => this.flush());
  },

  begin(values) {
    this.hold(true);
    return values;
  },

  // Begins an action of the chat tab, which `finish` ends.
  act(values, question) {
    if (this.waiting || (question && !confirm(question))) throw new Error("Cancelled");
    this.retyped = null;
    if (!this.outbox.length) document.querySelector(".chat").scrollIntoView({ block: "nearest" });
    return this.begin(values);
  },

  // A reloaded tab takes up its own chat, and the choices that it had not sent yet.
  arrive([saved]) {
    this.kept = JSON.parse(sessionStorage.getItem(this.key));
    const { shown = null, target = null, chosen = this.chosen } = this.kept ?? {};
    this.chosen = chosen;
    this.hasArrived = true;
    return this.begin([shown ? { ...saved, chat: shown.chat } : saved, target, ...chosen, shown]);
  },

  // The same on a published bot's page. Its link is after the #, which is in no server's log.
  visit() {
    const link = location.hash.slice(1);
    this.key = `segue-bot-${link}`;
    this.kept = JSON.parse(sessionStorage.getItem(this.key));
    this.hasArrived = true;
    addEventListener("hashchange", () => location.reload());
    return this.begin([{ ...this.kept?.shown, link }]);
  },

  finish(shown) {
    const isTaken = shown?.stamp !== this.shown?.stamp;
    this.shown = shown;
    this.doubtful = null;
    if (this.outbox[0]?.isSent) isTaken ? this.outbox.shift() : this.giveBack();
    if (this.kept && shown) this.restore(this.kept);
    const target = this.targetBox();
    target?.setAttribute("list", "topics");
    if (target && typeof this.retyped === "string") {
      target.value = this.retyped;
      target.dispatchEvent(new Event("input", { bubbles: true }));
    }
    this.hold(false);
  },

  compose(element, trigger) {
    const box = element.querySelector("input");
    this.putBack(box.name, this.drafts[box.name]);
    element.addEventListener("submit", (event) => {
      event.preventDefault();
      if (this.isCutOff || !box.value.trim()) return;
      this.outbox.push({ action: box.name, value: box.value, trigger });
      box.value = "";
      this.flush();
    });
  },

  flush() {
    const [next] = this.outbox;
    if (next && !next.isSent && !this.waiting && this.hasArrived) {
      next.isSent = true;
      this.doubtful = next.value;
      next.trigger("submit", { action: next.action, value: next.value });
    }
    for (const line of document.querySelectorAll(".unsent")) line.remove();
    for (const { value } of this.outbox.filter(({ action }) => action === "say")) {
      const line = Object.assign(document.createElement("p"), { className: "line unsent", textContent: value });
      document.querySelector(".chat .log > div").append(line);
    }
    this.placeDraft();
    if (next) document.querySelector(".chat .log").scrollTop = 0;  // Its end, as it is reversed.
  },

  showDraft(json) {
    this.reply = json && this.waiting ? JSON.parse(json) : null;
    this.placeDraft();
  },

  // Screen readers pass over the draft, and announce the whole reply when it joins the log.
  // The log has no other aside, so Gradio cannot patch the draft into that reply.
  placeDraft() {
    document.querySelector(".chat .draft")?.remove();
    if (!this.reply) return;
    const { message, reply, isRetry } = this.reply;
    const make = (tag, className, textContent) => Object.assign(document.createElement(tag), { className, textContent });
    const draft = make("aside", isRetry ? "draft anew" : "draft", "");
    draft.setAttribute("aria-hidden", "true");
    const isTyped = Boolean(this.outbox[0]?.isSent);  // Else it was a button, and has no line yet.
    if (!isTyped && !isRetry) draft.append(make("p", "line opener", message));
    draft.append(make("p", "line words", reply));
    const log = document.querySelector(".chat .log > div");
    log.insertBefore(draft, log.querySelectorAll(".unsent")[Number(isTyped)] ?? null);
  },

  giveBack() {
    for (const { action, value } of this.outbox.splice(0).reverse()) this.putBack(action, value);
  },

  putBack(action, text) {
    const box = document.querySelector(`.composer [name=${action}]`);
    if (box) box.value = [text, box.value].filter(Boolean).join(" ");
    this.drafts[action] = box ? "" : text;
  },

  // Gradio reloads the page when a lost connection is back, so this must outlast the page.
  keep() {
    if (!this.shown) return;
    const boxes = [...document.querySelectorAll(".composer input")];
    const typed = [...this.outbox, ...boxes.map(({ name, value }) => ({ action: name, value }))];
    const { shown, chosen, doubtful } = this;
    sessionStorage.setItem(this.key, JSON.stringify({ shown, chosen, typed, doubtful, target: this.targetBox()?.value }));
  },

  // A message that was on its way may have been answered after all.
  restore({ shown, typed, doubtful }) {
    const last = [...document.querySelectorAll(".chat .line.user")].at(-1)?.textContent;
    const isAnswered = this.shown.turns > shown.turns && last === doubtful?.trim().replace(/\s+/g, " ");
    const first = typed.find(({ action }) => action === "say");
    if (isAnswered && first.value.startsWith(doubtful)) first.value = first.value.slice(doubtful.length).trimStart();
    for (const { action, value } of typed.reverse()) this.putBack(action, value);
    this.kept = null;
  },

  // When a request breaks, Gradio runs no listener that comes after it. Its toast is the only sign.
  watchToasts() {
    const seen = new WeakMap();
    new MutationObserver(() => {
      for (const toast of document.querySelectorAll(".toast-message-text.error")) {
        if (seen.get(toast) === toast.textContent) continue;
        seen.set(toast, toast.textContent);
        this.isCutOff ||= toast.textContent.includes("Attempting reconnection");
        this.giveBack();
        this.hold(false);
      }
    }).observe(document.documentElement, { subtree: true, childList: true });
  },

  targetBox: () => document.querySelector("#target input"),

  // Saves from memory, so that the server keeps no file of anyone's data.
  download(file) {
    if (!file) return;
    const [name, data] = file.split(",");
    const bytes = Uint8Array.from(atob(data), (character) => character.charCodeAt(0));
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([bytes]));
    link.download = name;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 10000);
  },
};

segue.watchToasts();
addEventListener("pagehide", () => segue.keep());
document.addEventListener("visibilitychange", () => segue.keep());  // A phone may drop a hidden tab.
document.addEventListener("input", ({ target }) => {
  if (target === segue.targetBox()) segue.retyped = target.value;
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing || event.target !== segue.targetBox()) return;
  event.preventDefault();
  document.querySelector(".composer [name=say]").focus();
});
