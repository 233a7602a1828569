// The Rate tab's keys. Each control names its own in `data-key`.
segue.focusRating = () => {
  const form = document.querySelector(".rate .sheet");
  if (form && form.dataset.sheet !== segue.sheet) {
    // Gradio patches the page in place, which would leave the last sheet's answers in the form.
    form.reset();
    segue.question = 0;
  }
  segue.sheet = form?.dataset.sheet;
  document.querySelector(".rate [data-focus]")?.focus({ preventScroll: true });
  if (form?.checkVisibility()) document.activeElement?.blur();
  segue.markQuestion();
};

segue.markQuestion = () => {
  const questions = [...document.querySelectorAll(".rate .scale")];
  questions.forEach((question, at) => question.classList.toggle("current", at === segue.question));
  return questions;
};

addEventListener("keydown", (event) => {
  const work = document.querySelector(".rate .work");
  if (!work?.checkVisibility() || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input:not([type=radio]), textarea")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  if (event.key === "Enter" && event.target.matches("button, a")) return;
  if (event.repeat || document.body.classList.contains("waiting")) return;
  const questions = segue.markQuestion();
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const within = /^\d$/.test(key) ? questions[segue.question] : work;
  const control = within?.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (!control) return;
  event.preventDefault();
  if (control.name === "comment") control.focus();
  else control.click();
});

addEventListener("click", ({ target }) => {
  if (!target.matches(".rate .scale input")) return;
  const questions = segue.markQuestion();
  segue.question = (questions.indexOf(target.closest(".scale")) + 1) % questions.length;
  segue.markQuestion();
});
