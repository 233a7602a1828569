// Shows a drawing, and turns it into the next: what stays glides, and the rest fades in or out.
// vis-network draws the boxes and links. The colours match the legend's, in page.css.
const PALETTES = {
  light: { paper: "#ffffff", ink: "#1c2434", faint: "#667085", line: "#c3cad6", white: "#ffffff",
           said: "#4f46e5", target: "#b45309", gold: "#fef3c7", reached: "#15803d", heard: "#e8ebf1",
           taught: "#0d8a7d", removed: "#d92d20", answer: "#be185d", explored: "#a3abba", web: "#e4e8ef" },
  dark: { paper: "#171c28", ink: "#e7eaf1", faint: "#9aa4b6", line: "#465066", white: "#ffffff",
          said: "#6c66f5", target: "#fbbf24", gold: "#42320c", reached: "#178a44", heard: "#2b3345",
          taught: "#2dd4bf", removed: "#f97066", answer: "#f472b6", explored: "#5d687e", web: "#283042" },
};
const LOOKS = {  // Fill, border and text.
  heard: ["heard", "heard", "ink"],
  implied: ["paper", "heard", "ink"],
  said: ["said", "said", "white"],
  ahead: ["paper", "said", "ink"],
  other: ["paper", "line", "faint"],
  old: ["heard", "faint", "faint"],
  asked: ["paper", "answer", "ink"],
  answer: ["answer", "answer", "paper"],
  target: ["gold", "target", "ink"],
  reached: ["reached", "reached", "white"],
};
const GLIDE = 700;  // Milliseconds.
const darkness = matchMedia("(prefers-color-scheme: dark)");
const stillness = matchMedia("(prefers-reduced-motion: reduce)");
const frame = document.getElementById("plan");
const data = { nodes: new vis.DataSet(), edges: new vis.DataSet() };
const network = new vis.Network(frame, data, {
  physics: false,
  autoResize: false,
  nodes: { shape: "box", borderWidth: 2, shapeProperties: { borderRadius: 11 } },
  interaction: { dragNodes: false, dragView: false, zoomView: false, selectable: false },
});
// Each part, by its id, has a `fixed` description and numbers that go `from` one state `to` another.
const parts = { boxes: new Map(), links: new Map(), captions: new Map(), specks: new Map(), rings: new Map() };
let received, shown, nodes, edges, explored, layout, glide;
let scrolled = 0;  // Kept here, because a frame that grows has lost it by the time that it is told.

const rgb = (name) => PALETTES[darkness.matches ? "dark" : "light"][name].match(/\w\w/g).map((x) => parseInt(x, 16));
const css = (colour, alpha = 1) => `rgba(${colour.map(Math.round)},${alpha.toFixed(3)})`;
const mix = (a, b, t) => (Array.isArray(a) ? a.map((x, n) => mix(x, b[n], t)) : a + (b - a) * t);

function receive(drawing) {
  const all = JSON.parse((received = drawing));
  const isFaint = ({ role }) => role === "explored";
  [nodes, edges] = [all.nodes, all.edges].map((list) => list.filter((item) => !isFaint(item)));
  explored = all.nodes.filter(isFaint).map((node) => ({
    ...node, ends: all.edges.filter(({ from }) => from === node.id).map(({ to }) => to),
  }));
  show();
}

function show() {
  const state = [innerWidth, innerHeight, darkness.matches, received].join();
  if (!nodes || innerWidth < 100 || state === shown) return;  // A hidden frame keeps its picture.
  shown = state;
  const root = document.documentElement;
  const fit = () => layOut(nodes, edges, explored, root.clientWidth, innerHeight, layout?.specks);
  frame.style.height = `${fit().height}px`;  // This may bring a scroll bar, which takes from the width.
  layout = fit();
  const [width, { height, scroll }] = [root.clientWidth, layout];
  frame.style.height = `${height}px`;
  network.setSize(`${width}px`, `${height}px`);
  network.moveTo({ scale: 1, position: { x: width / 2, y: height / 2 } });
  for (const kind of Object.values(parts)) {  // The view jumps, so all starts from where it seemed to be.
    for (const { now } of kind.values()) if ("y" in now) now.y += scroll - scrolled;
  }
  scrollTo(0, (scrolled = scroll));
  aimAll(layout);

  const [start, length] = [performance.now(), stillness.matches ? 0 : GLIDE];
  const own = (glide = {});
  const advance = () => {
    if (glide !== own) return;
    const time = performance.now() - start;
    if (time >= length) glide = null;
    paint(glide ? time / length : 1);
    if (glide) requestAnimationFrame(advance);
  };
  advance();
  setTimeout(advance, length + 50);  // A frame that is scrolled out of view gets no animation frames.
}

function aimAll({ boxes, links, captions, specks, now }) {
  const placeOf = (part) => part && { x: part.now.x, y: part.now.y };
  aim(parts.boxes, [...boxes].map(([id, box]) => {
    const [fill, border, ink] = LOOKS[box.role].map(rgb);
    return [id, box, { x: box.x, y: box.y, fill, border, ink }, placeOf([...parts.specks.values()].find(({ fixed }) => fixed.id === id))];
  }));
  const colour = ({ mark, role }, main, other) =>
    rgb(mark === "removed" ? mark : role === "answer" ? role : (mark ?? (isMain({ role }) ? main : other)));
  aim(parts.links, links.map((link) => {
    const width = isMain(link) || link.mark ? 2.5 : 1.2;
    return [link.id, link, { ink: colour(link, "said", link.role === "old" ? "faint" : "line"), width, band: Number(isMain(link)) }];
  }));
  aim(parts.captions, captions.map((caption) =>
    [caption.link.id + caption.text, caption, { x: caption.x, y: caption.y, ink: colour(caption.link, "ink", "faint") }]));
  aim(parts.specks, [...specks.values()].map((speck) => [speck.key, speck, { x: speck.x, y: speck.y }]));
  aim(parts.rings, now ? [["now", now, { x: now.x, y: now.y, w: now.w, h: now.h, ink: rgb(LOOKS[now.role][1]) }]] : []);
}

// Sets the parts of one kind on their way, from wherever they are. A new one may have an `origin`.
function aim(kind, wanted) {
  for (const part of kind.values()) Object.assign(part, { from: part.now, to: { ...part.now, alpha: 0 } });
  for (const [id, fixed, numbers, origin] of wanted) {
    const now = kind.get(id)?.now ?? { ...numbers, ...origin, alpha: 0 };
    kind.set(id, { fixed, now, from: now, to: { ...numbers, alpha: 1 } });
  }
}

// What leaves is gone before what arrives shows, so that their words do not mingle.
function paint(t) {
  const eased = t * t * (3 - 2 * t);
  for (const kind of Object.values(parts)) {
    for (const [id, part] of kind) {
      const { from, to } = part;
      part.now = Object.fromEntries(Object.keys(to).map((key) => [key, mix(from[key], to[key], eased)]));
      part.now.alpha = mix(from.alpha, to.alpha, to.alpha ? Math.max(0, (t - 0.3) / 0.7) : Math.min(1, t / 0.35));
      if (t === 1 && !to.alpha) kind.delete(id);
    }
  }
  data.edges.remove(data.edges.getIds().filter((id) => !parts.links.has(id)));
  data.nodes.remove(data.nodes.getIds().filter((id) => !parts.boxes.has(id)));
  data.nodes.update([...parts.boxes].map(([id, { fixed: { text, size, padding }, now: { x, y, fill, border, ink, alpha } }]) => ({
    id, x, y, label: text,
    margin: { top: padding.y, bottom: padding.y, left: padding.x, right: padding.x },
    color: { background: css(fill, alpha), border: css(border, alpha) },
    font: { color: css(ink, alpha), size, face: FACE },
  })));
  data.edges.update([...parts.links].map(([id, { fixed: { from, to, role, arrow, smooth }, now: { ink, width, alpha } }]) => ({
    id, from, to, width,
    smooth: { enabled: Boolean(smooth), type: "continuous", ...smooth },
    color: { color: css(ink, alpha), inherit: false },
    dashes: role !== "said" && role !== "answer" && [3, 5],
    arrows: { to: { enabled: arrow, scaleFactor: 0.42 } },
    arrowStrikethrough: false,
  })));
  network.redraw();
}

function stroke(pen, a, b, colour, width) {
  Object.assign(pen, { strokeStyle: colour, lineWidth: width, lineCap: "round" });
  pen.beginPath();
  pen.moveTo(a.x, a.y);
  pen.lineTo(b.x, b.y);
  pen.stroke();
}

function pill(pen, { x, y, w, h }, radius, colour) {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.roundRect(x - w / 2, y - h / 2, w, h, radius);
  pen.fill();
}

function write(pen, text, { x, y }, size, colour) {
  Object.assign(pen, { font: `${size}px ${FACE}`, fillStyle: colour, textAlign: "center", textBaseline: "middle" });
  pen.fillText(text, x, y);
}

// The explored graph is no part of the network, so it lies under all else and takes no clicks.
network.on("beforeDrawing", (pen) => {
  const [paper, web, faint] = ["paper", "web", "explored"].map(rgb);
  const dot = ({ fixed, now }) => ({ ...now, x: now.x - fixed.side * (fixed.w / 2 - 2), w: 5, h: 5 });
  for (const speck of parts.specks.values()) {
    for (const id of speck.fixed.ends) {
      const end = parts.boxes.get(id)?.now ?? (parts.specks.has(id) && dot(parts.specks.get(id)));
      if (end) stroke(pen, dot(speck), end, css(web, Math.min(speck.now.alpha, end.alpha)), 1);
    }
  }
  for (const speck of parts.specks.values()) {
    const { fixed, now } = speck;
    pill(pen, { ...fixed, ...now }, 4, css(paper, now.alpha));
    pill(pen, dot(speck), 3, css(faint, now.alpha * 0.7));
    write(pen, fixed.label, { x: now.x + fixed.side * 4, y: now.y }, EXPLORED_SIZE, css(faint, now.alpha));
  }
  for (const { fixed, now } of parts.captions.values()) pill(pen, { ...fixed, ...now }, 5, css(paper, now.alpha));
  for (const { fixed, now } of parts.links.values()) {
    const [a, b] = [fixed.from, fixed.to].map((id) => parts.boxes.get(id).now);
    if (!fixed.smooth) stroke(pen, a, b, css(now.ink, 0.14 * now.band * now.alpha), 14);
  }
  for (const { now } of parts.rings.values()) pill(pen, { ...now, w: now.w + 12, h: now.h + 12 }, 16, css(now.ink, 0.25 * now.alpha));
});

network.on("afterDrawing", (pen) => {
  for (const { fixed, now } of parts.captions.values()) {
    if (!fixed.isBeside) pill(pen, { ...fixed, ...now }, 5, css(rgb("paper"), now.alpha));
    write(pen, fixed.text, now, fixed.size, css(now.ink, now.alpha));
  }
});

const nodeAt = (point) => nodes?.find(({ id }) => id === network.getNodeAt(point));
network.on("click", ({ pointer }) => {
  const node = nodeAt(pointer.DOM);
  if (node) parent.postMessage({ concept: node.concept ?? node.id }, "*");
});
frame.addEventListener("mousemove", ({ offsetX: x, offsetY: y }) => {
  frame.style.cursor = nodeAt({ x, y }) ? "pointer" : "";
});
addEventListener("scroll", () => { scrolled = scrollY; });
addEventListener("resize", show);
darkness.addEventListener("change", show);
