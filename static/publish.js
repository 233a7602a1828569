// Runs when the publishing panel loads, after actions.js. Behind a proxy, only the browser knows
// the site's address, so it is the one to spell the link out.
let stamped;
function spellOut() {
  const section = element.querySelector("section");
  const box = element.querySelector(".link");
  if (box) box.value = element.querySelector(".address a").href;
  if (section?.dataset.stamp === stamped) return;
  stamped = section?.dataset.stamp;
  if (element.querySelector(".notice")?.textContent) element.querySelector(".notice").focus();
}
new MutationObserver(spellOut).observe(element, { subtree: true, childList: true, attributeFilter: ["data-stamp"] });
spellOut();

element.addEventListener("click", ({ target }) => {
  if (!target.matches(".copy")) return;
  element.querySelector(".link").select();
  // The clipboard API is not there on a site without TLS.
  if (document.execCommand("copy")) target.textContent = "Copied";
});
