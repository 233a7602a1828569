// Runs when a panel loads. Its buttons, forms, files and drawings go to the server as actions.
// A button whose action is another panel's, or waits for a writer, names an event of its own.
const send = (fields) => {
  if (document.body.classList.contains("waiting")) return;
  trigger(fields.event ?? "submit", { ...element.querySelector("section")?.dataset, ...fields });
};

// Gradio patches a panel in place, so a form would keep what was typed. A new stamp says that the
// server has taken it, and a refused one stays to be corrected.
const stamp = () => element.querySelector("[data-stamp]")?.dataset.stamp;
new MutationObserver((records) => {
  for (const { target } of records) target.reset?.();  // A form that is now about something else.
  if (!element.contains(segue.sent?.form ?? null) || segue.sent.stamp === stamp()) return;
  segue.sent.form.reset();
  segue.sent = null;
}).observe(element, { subtree: true, attributeFilter: ["data-stamp", "data-of"] });

element.addEventListener("click", (event) => {
  const button = event.target.closest("button[data-action]");
  if (button && (!button.dataset.confirm || confirm(button.dataset.confirm))) send(button.dataset);
});

element.addEventListener("submit", (event) => {
  event.preventDefault();
  if (!(event.target instanceof HTMLFormElement)) return;
  segue.sent = { form: event.target, stamp: stamp() };
  send(Object.fromEntries(new FormData(event.target, event.submitter)));
});

element.addEventListener("change", ({ target }) => {
  const file = target.files?.[0];
  if (!file) return;
  const reader = new FileReader();
  reader.onload = () => {
    send({ action: "import", name: file.name, data: reader.result.split(",")[1] ?? "" });
    target.value = "";
  };
  reader.readAsDataURL(file.slice(0, Number(target.dataset.limit) + 1));  // Enough to be refused.
});

addEventListener("message", ({ source, data }) => {
  const frames = [...element.querySelectorAll("iframe")];
  if (frames.some((frame) => frame.contentWindow === source)) send({ action: "open", value: data.concept });
});
