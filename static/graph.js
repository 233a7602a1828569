// Styles and shows `nodes` and `edges`. The colours match the legend's, in page.css.
const PALETTES = {
  light: { paper: "#ffffff", ink: "#1c2434", faint: "#667085", line: "#c3cad6",
           said: "#4f46e5", target: "#b45309", gold: "#fef3c7", reached: "#15803d", heard: "#e8ebf1",
           taught: "#0d8a7d", removed: "#d92d20", answer: "#be185d" },
  dark: { paper: "#171c28", ink: "#e7eaf1", faint: "#9aa4b6", line: "#465066",
          said: "#6c66f5", target: "#fbbf24", gold: "#42320c", reached: "#178a44", heard: "#2b3345",
          taught: "#2dd4bf", removed: "#f97066", answer: "#f472b6" },
};
const darkness = matchMedia("(prefers-color-scheme: dark)");
const frame = document.getElementById("plan");
let network;

function show() {
  const c = PALETTES[darkness.matches ? "dark" : "light"];
  const looks = {  // fill, border, text
    heard: [c.heard, c.heard, c.ink],
    implied: [c.paper, c.heard, c.ink],
    said: [c.said, c.said, "#ffffff"],
    ahead: [c.paper, c.said, c.ink],
    other: [c.paper, c.line, c.faint],
    old: [c.heard, c.faint, c.faint],
    asked: [c.paper, c.answer, c.ink],
    answer: [c.answer, c.answer, c.paper],
    target: [c.gold, c.target, c.ink],
    reached: [c.reached, c.reached, "#ffffff"],
  };
  const column = Math.min(190, frame.clientWidth / 3);
  const face = "system-ui, sans-serif";
  const squeeze = Math.min(1, (frame.clientHeight - 59) / Math.max(1, ...nodes.map(({ y }) => y)));
  const isTight = squeeze < 0.8;
  const data = {
    nodes: nodes.map((node) => {
      const [background, border, color] = looks[node.role];
      const size = { target: 18, reached: 18, other: 13, old: 13 }[node.role] ?? 15;
      return { ...node, x: node.x * column, y: node.y * squeeze,
               color: { background, border }, font: { color, size, face },
               widthConstraint: { maximum: node.x || node.role === "answer" ? column - 24 : column * 1.3 } };
    }),
    edges: edges.map((edge) => {
      const isAnswer = edge.role === "answer";
      const main = isAnswer || edge.role === "said" || edge.role === "ahead";
      const mark = isAnswer && edge.mark !== "removed" ? "answer" : edge.mark;
      const isAlike = (e) => e.role === "answer" && e.label === edge.label && (e.from === edge.from || e.to === edge.to);
      // Where there is room. A fan of answers to one question has a single label.
      const isLabelled = isAnswer ? edges.find(isAlike) === edge : !isTight && (main || column > 150);
      let label = isLabelled ? edge.label : undefined;
      if (mark === "removed") label = "\u2715 removed";
      const color = c[mark] ?? (main ? c.said : edge.role === "old" ? c.faint : c.line);
      return { ...edge, label, color, width: mark ? 3 : main ? 2 : 1, dashes: !isAnswer && edge.role !== "said",
               smooth: !!edge.bent && { type: "curvedCCW", roundness: 0.5 },
               arrows: { to: { enabled: edge.arrow, scaleFactor: 0.5 } },
               font: { color: c[mark] ?? (main ? c.ink : c.faint), size: main ? 12 : 11, face, strokeWidth: 0,
                       background: c.paper } };
    }),
  };
  network?.destroy();
  network = new vis.Network(frame, data, {
    physics: false,
    autoResize: false,
    nodes: { margin: isTight ? { top: 4, bottom: 4, left: 8, right: 8 } : 8,
             borderWidth: 2, shapeProperties: { borderRadius: 12 } },
    interaction: { dragNodes: false, dragView: false, zoomView: false, selectable: false },
  });
  network.on("click", ({ pointer }) => {
    const node = nodes.find(({ id }) => id === network.getNodeAt(pointer.DOM));
    if (node) parent.postMessage({ concept: node.concept ?? node.id }, "*");
  });
  network.moveTo({ scale: 1, position: { x: 0, y: frame.clientHeight / 2 - 28 } });
  network.redraw();  // Now: a frame that is scrolled out of view gets no animation frames.
}

frame.addEventListener("mousemove", ({ offsetX: x, offsetY: y }) => {
  frame.style.cursor = network.getNodeAt({ x, y }) === undefined ? "" : "pointer";
});
show();
addEventListener("resize", show);
darkness.addEventListener("change", show);
