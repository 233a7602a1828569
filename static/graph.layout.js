// Where everything goes in a frame of a given size, in pixels. kg/view.py chose rows and columns.
// A place is { x, y, w, h }, about its middle.
const FACE = "system-ui, sans-serif";
const ROW = 84;  // As in kg/view.py.
const CAPTION_GAP = 17;  // The least room between two boxes: for an arrow, and a caption beside it.
const EXPLORED_SIZE = 11;
const EXPLORED_REACH = 230;  // Longer faint lines would be a tangle.
const ruler = document.createElement("canvas").getContext("2d");

const isMain = ({ role }) => role !== "other" && role !== "old";
const isNeeded = (link) => isMain(link) || link.mark === "removed";
const overlaps = (a, b, x = 0, y = x) =>
  Math.abs(a.x - b.x) < (a.w + b.w) / 2 + x && Math.abs(a.y - b.y) < (a.h + b.h) / 2 + y;

function measure(text, size) {
  ruler.font = `${size}px ${FACE}`;
  return ruler.measureText(text).width;
}

function layOut(nodes, edges, explored, width, frameHeight, before) {
  const rows = Math.max(1, ...nodes.map(({ y }) => y));
  const isTight = (frameHeight - 60) / rows < 0.7;
  const boxes = new Map(nodes.map((node) => [node.id, sized(node, nodes, width, isTight)]));
  const pad = Math.max(...[...boxes.values()].map(({ h }) => h)) / 2 + (isTight ? 5 : 14);

  // Rows close up to fit, and only then does the drawing scroll.
  const needs = edges.map(({ from, to }) => {
    const [a, b] = [boxes.get(from), boxes.get(to)];
    return a.x === b.x ? ((a.h + b.h) / 2 + CAPTION_GAP) / Math.abs(a.y - b.y) : 0;
  });
  const scale = Math.max(0.45, ...needs, Math.min(1, (frameHeight - 2 * pad) / rows));
  const first = Math.min(...nodes.map(({ y }) => y));
  const span = (rows - first) * scale;
  const height = Math.max(frameHeight, Math.round(span + 2 * pad));
  for (const box of boxes.values()) box.y = (box.y - first) * scale + (height - span) / 2;

  const links = edges.map((edge) => curved(edge, boxes.get(edge.from), boxes.get(edge.to)));
  const isInside = ({ x, y, w, h }) => Math.abs(x - width / 2) + w / 2 < width / 2 - 4 && y > h / 2 + 4 && y < height - h / 2 - 6;
  const isCrowded = width < 450;  // Then only the route has captions, and the faint graph is thinner.
  const captions = captioned(isCrowded ? links.filter(isNeeded) : links, [...boxes.values()], isInside);
  const lines = links.flatMap((link) => Array.from({ length: 13 }, (_, n) => ({ ...link.at(n / 12), w: 2, h: 2 })));
  const specks = scattered(explored, boxes, [...boxes.values(), ...captions], lines, isInside, isCrowded, before);
  // The end is in view, unless that would hide the concept that the chat is at.
  const now = [...boxes.values()].find((box) => box.now);
  const scroll = Math.max(0, Math.min(height - frameHeight, now ? now.y - pad : 0));
  return { boxes, links, captions, specks, height, scroll: Math.round(scroll), now };
}

// A name is wrapped, and then shrunk, to the room that its row leaves it.
function sized(node, nodes, width, isTight) {
  const column = Math.min(190, width * 0.35);
  const isAlone = !nodes.some((other) => other !== node && Math.abs(other.y - node.y) < ROW / 3);
  const side = Math.min(column, width - 2 * column - 14);
  const padding = { x: isMain(node) ? 10 : 7, y: isTight ? 3.5 : isMain(node) ? 8 : 6 };
  const room = (node.x ? side : isAlone ? width - 40 : 2 * column - side - 12) - 2 * padding.x;
  let size = ({ target: 17, reached: 17, other: 13, old: 13 }[node.role] ?? 15) - (isTight ? 1 : 0);
  const lines = [];
  for (const word of node.label.split(" ")) {
    const longer = `${lines.at(-1)} ${word}`;
    if (lines.length && measure(longer, size - 2) <= room) lines[lines.length - 1] = longer;
    else lines.push(word);
  }
  const widest = () => Math.max(...lines.map((line) => measure(line, size)));
  while (size > 10 && widest() > room) size -= 1;
  return { ...node, text: lines.join("\n"), size, padding, x: width / 2 + node.x * column,
           w: widest() + 2 * padding.x, h: lines.length * size + 2 * padding.y };
}

// Gives the link vis-network's `smooth` option, and `at`, a point on the curve that this makes.
function curved(edge, a, b) {
  let [smooth, via] = [false, { x: (a.x + b.x) / 2, y: (a.y + b.y) / 2 }];
  if (edge.curve === "corner") {  // It leaves the main column level, clear of the captions.
    smooth = { type: isMain(a) ? "horizontal" : "vertical", roundness: 1 };
    via = isMain(a) ? { x: b.x, y: a.y } : { x: a.x, y: b.y };
  } else if (edge.curve === "bow") {  // To the left, as the captions are on the right.
    const turn = a.y < b.y ? 1 : -1;
    const [dx, dy] = [(b.x - a.x) * 0.53, (b.y - a.y) * 0.53];
    smooth = { type: turn > 0 ? "curvedCCW" : "curvedCW", roundness: 0.5 };
    via = { x: a.x + dx - turn * dy, y: a.y + dy + turn * dx };
  }
  const along = (t, axis) => (1 - t) ** 2 * a[axis] + 2 * t * (1 - t) * via[axis] + t ** 2 * b[axis];
  return { ...edge, id: JSON.stringify([edge.from, edge.to].sort()), smooth, a, b,
           at: (t) => ({ x: along(t, "x"), y: along(t, "y") }) };
}

// A link of the route always has its caption. Any other has one where there is room.
function captioned(links, boxes, isInside) {
  const captions = [];
  for (const link of [...links.filter(isNeeded), ...links.filter((link) => !isNeeded(link))]) {
    const text = link.mark === "removed" ? "\u2715 removed" : link.label;
    const isAlike = (other) => other.text === text && other.link.role === "answer" && other.link.a.y === link.a.y
      && other.link.b.y === link.b.y;  // A fan of answers to one question has a single caption.
    if (!text || (link.role === "answer" && link.mark !== "removed" && captions.some(isAlike))) continue;
    const size = isMain(link) ? 13 : 11;
    const shape = { w: measure(text, size) + 6, h: size + 2 };
    const { a, b } = link;
    const middle = (a.y + b.y) / 2 + Math.sign(b.y - a.y) * (a.h - b.h) / 4;
    const beside = [1, -1].map((side) => ({ x: a.x + side * (shape.w / 2 + 9), y: middle }));
    const isUpright = a.x === b.x && !link.smooth;
    const upon = isUpright && Math.abs(a.y - b.y) < 65 ? [] : [0.5, 0.6, 0.4, 0.7, 0.3].map(link.at);
    const places = (isUpright && isMain(link) ? beside : upon).map((point) => ({ ...point, ...shape }));
    const isFree = (place) => isInside(place) && ![...boxes, ...captions].some((other) => overlaps(place, other, isNeeded(link) ? 0 : 6, 0));
    const place = places.find(isFree) ?? (isNeeded(link) && (places[0] ?? { ...beside[0], ...shape }));
    if (place) captions.push({ ...place, text, size, link, isBeside: isUpright && link.role !== "answer" && isMain(link) });
  }
  return captions;
}

// Each explored concept keeps its place from `before` if it can. The others take the nearest free
// place to the concept that they hang from, or are left out.
function scattered(explored, boxes, taken, lines, isInside, isCrowded, before) {
  const specks = new Map();
  const find = (id) => boxes.get(id) ?? specks.get(id);
  const middle = [...boxes.values()].find(isMain)?.x;
  const isSameSide = (a, b) => (a.x - middle) * (b.x - middle) >= 0;  // No faint line crosses the route.
  const settle = ({ id, label, ends }, stem, tries) => {
    const from = ends.includes(stem) && find(stem);
    if (!from || specks.has(id)) return;
    const shape = { w: measure(label, EXPLORED_SIZE) + 10, h: EXPLORED_SIZE };
    for (const offset of tries) {
      const place = { x: from.x + offset[0], y: from.y + offset[1], ...shape };
      if (!isInside(place) || Math.abs(place.x - middle) < place.w / 2 + 30 || !isSameSide(place, from)) continue;
      if (taken.some((other) => overlaps(place, other, 12, isCrowded ? 13 : 8)) || lines.some((point) => overlaps(place, point, 5))) continue;
      // In a new place it has a new key, so that it fades there and does not fly across the route.
      specks.set(id, { ...place, id, label, ends, stem, offset, key: JSON.stringify([id, stem, offset]), side: Math.sign(place.x - middle) });
      taken.push(place);
      return;
    }
  };
  for (const kept of before?.values() ?? []) {
    const node = explored.find(({ id }) => id === kept.id);
    if (node) settle(node, kept.stem, [kept.offset]);
  }
  explored.forEach((node, number) => settle(node, node.ends[0], offsets(number)));
  const reach = EXPLORED_REACH * (isCrowded ? 0.5 : 1);
  for (const speck of specks.values()) {
    const isNear = (end) => isSameSide(speck, end) && Math.hypot(end.x - speck.x, 2 * (end.y - speck.y)) < reach;
    speck.ends = speck.ends.map(find).filter((end) => end && (end.id === speck.stem || isNear(end))).map((end) => end.key ?? end.id);
  }
  return specks;
}

// Wide rings, each begun at another angle so that neighbours spread to both sides.
function* offsets(number) {
  for (let radius = 90; radius <= EXPLORED_REACH + 30; radius += 14) {
    for (let n = 0; n < 34; n++) {
      const angle = 2.4 * (number + n);
      yield [radius * Math.cos(angle), 0.4 * radius * Math.sin(angle)];
    }
  }
}
