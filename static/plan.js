// Hands each drawing to its sandboxed frame, which stays loaded while its `data-drawing` changes.
// The page fetches the frame's script too, as a request from the frame would carry no log-in.
{
  const started = new WeakMap();  // For each frame that has loaded: whether it has its script.
  let script;

  const fetchScript = async () => {
    const response = await fetch("segue/drawing.js", { redirect: "error" });
    if (!response.ok) throw new Error(`The drawing's script gave status ${response.status}.`);
    return response.text();
  };

  const hand = async (frame) => {
    if (!started.has(frame)) return;
    const text = await (script ??= fetchScript()).catch((error) => {
      script = null;  // The next drawing tries again.
      throw error;
    });
    if (!started.get(frame)) frame.contentWindow?.postMessage({ script: text }, "*");
    started.set(frame, true);
    frame.contentWindow?.postMessage({ drawing: frame.dataset.drawing }, "*");
  };

  document.addEventListener("load", ({ target }) => {
    if (!target.matches?.("iframe[data-drawing]")) return;
    started.set(target, false);
    hand(target);
  }, true);
  new MutationObserver((records) => records.forEach(({ target }) => hand(target)))
    .observe(document.documentElement, { subtree: true, attributeFilter: ["data-drawing"] });
}
