// Runs when the editor or the report loads, after actions.js. It brings each result into view.
// The server marks the result, and gives each answer a new stamp.
let shown;
new MutationObserver(() => {
  const section = element.querySelector("section");
  if (section?.dataset.stamp === shown) return;
  shown = section?.dataset.stamp;
  requestAnimationFrame(() => reveal(section));  // Once a column that was hidden is laid out.
}).observe(element, { subtree: true, childList: true, attributeFilter: ["data-stamp"] });

function reveal(section) {
  const result = section && element.querySelector("[data-result]");
  const active = document.activeElement;
  // Adapting takes seconds, and the visitor may have gone on to type something.
  if (!result || (active.matches("input, textarea") && result.matches(".adaptation"))) return;
  (section.closest(".editor-column") ?? section).scrollIntoView({ block: "nearest" });
  const scroller = result.closest(".scroll");
  if (scroller) scroller.scrollTop += result.getBoundingClientRect().top - scroller.getBoundingClientRect().top;
  // After a plain notice the keyboard stays where it is, unless its button has gone.
  const stays = result.matches(".notice") && section.contains(active) && !active.disabled && !active.closest("li, .doubt");
  if (!stays) ((scroller && result.querySelector("[data-focus]")) ?? result).focus({ preventScroll: true });
}

// These two have their result elsewhere on the page.
element.addEventListener("click", (event) => {
  const action = event.target.closest("button")?.dataset.action;
  if (action === "aim") document.querySelector("#target").scrollIntoView({ block: "nearest" });
  if (action === "close") document.querySelector(".editor-opener").focus();
});

// A note has no line breaks, so Enter saves it as it does the other forms.
element.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing || !event.target.matches("textarea")) return;
  event.preventDefault();
  event.target.form.requestSubmit();
});
