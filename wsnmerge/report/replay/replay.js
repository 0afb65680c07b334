"use strict";
// Plays the data that docs/replay.md describes. Names come from users, so they are only ever set as text.

const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const SINK = data.nodes;
const MAP = 600; // The map's longer side, in its own units.
const RADIUS = Math.max(3, Math.min(13, 80 / Math.sqrt(data.names.length)));
const STEP_MS = 700;
const LOSSES = {
  channel: "on a weak link", collision: "in a collision", queue: "to a full queue", late: "by coming late",
  dead: "at a node that is down", no_route: "for want of a route", unsent: "unsent",
};

// Step 0 is a round's start. Its own steps follow, and then one for its end.
const now = { strategy: 0, round: 0, step: 0, node: SINK, timer: null };
const strategy = () => data.strategies[now.strategy];
const round = () => strategy().rounds[now.round];
const lastStep = () => round().steps.length + 1;
const thisStep = () => round().steps[now.step - 1] ?? { hops: [], marks: [] };
const energy = () => (now.step === lastStep() ? round().after_j : round().before_j);
const stepMs = () => STEP_MS / $("speed").value;

function add(parent, tag, attributes = {}, text = "") {
  const inSvg = tag === "svg" || parent instanceof SVGElement;
  const element = document.createElementNS(`http://www.w3.org/${inSvg ? "2000/svg" : "1999/xhtml"}`, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

// ---- Words

const number = (value) => value.toLocaleString("en", { maximumSignificantDigits: 3 });
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const bytes = (count) => `${count.toLocaleString("en")} B`;
const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);

const called = (name) => (/^\d/.test(name) ? `node ${name}` : name);

function scaled(value, units) {
  const [size, unit] = units.findLast(([size]) => Math.abs(value) >= size) ?? units[0];
  return `${number(value / size)} ${unit}`;
}
const duration = (seconds) => scaled(seconds, [[1e-3, "ms"], [1, "s"], [60, "min"], [3600, "h"], [86400, "days"]]);
const joules = (value) => scaled(value, [[1e-6, "µJ"], [1e-3, "mJ"], [1, "J"], [1e3, "kJ"]]);

function sentence([kind, node, detail, count]) {
  const name = called(data.names[node]);
  if (kind === "lose") return `${counted(count, "message")} lost at ${name}, ${LOSSES[detail] ?? detail}.`;
  if (!kind.endsWith("alarm")) {
    return `${name} ${{ empty: "runs empty", crash: "crashes", recover: "starts again" }[kind]}.`;
  }
  return detail === "sink" ? `The sink raises ${counted(count, kind)} for ${name}.` : `${name} raises ${counted(count, kind)}.`;
}

function status(down) {
  const { round: index, accuracy, spent_j: spent } = round();
  const heading = `Round ${index.toLocaleString("en")} of ${strategy().rounds_run.toLocaleString("en")}`;
  const running = `${data.nodes - down.size} of ${counted(data.nodes, "node")} running.`;
  if (now.step === 0) return `${heading} begins${index > 1 ? `, after ${duration((index - 1) * data.period_s)}` : ""}. ${running}`;
  if (now.step === lastStep()) {
    const score = accuracy === null ? "" : ` Accuracy ${(100 * accuracy).toFixed(1)}%.`;
    return `${heading} ends. It cost ${joules(sum(spent))}.${score} ${running}`;
  }
  const { time_s: time, hops, marks } = thisStep();
  const count = sum(hops.map((hop) => hop[3]));
  const moved = `${counted(count, "message")} (${bytes(sum(hops.map((hop) => hop[4])))}) moved.`;
  const more = marks.length > 3 ? [`And ${marks.length - 3} more.`] : [];
  const told = [...(count ? [moved] : []), ...marks.slice(0, 3).map(sentence), ...more].map((text) => text.replace(/^node /, "Node "));
  return `${heading}, step ${now.step} of ${lastStep()}, at ${duration(time)}. ${told.join(" ")}`;
}

// ---- The map

const project = (() => {
  const all = [data.points, ...data.strategies.flatMap((each) => each.rounds.map((one) => one.points ?? []))].flat();
  const [[left, right], [bottom, top]] = [0, 1].map((axis) =>
    all.reduce(([low, high], point) => [Math.min(low, point[axis]), Math.max(high, point[axis])], [Infinity, -Infinity]));
  const scale = MAP / (Math.max(right - left, top - bottom) || 1);
  const [width, height] = [(right - left) * scale, (top - bottom) * scale];
  const margin = [40 + (MAP - width) / 2, 45];
  $("map").setAttribute("viewBox", `${-margin[0]} ${-margin[1]} ${width + 2 * margin[0]} ${height + 2 * margin[1] + 15}`);
  const metres = 10 ** Math.floor(Math.log10(MAP / scale / 3));
  const bar = add($("map"), "g", { transform: `translate(${10 - margin[0]} ${height + 50})` });
  add(bar, "line", { x2: metres * scale, stroke: "#1c1c1c", "stroke-width": 2 });
  add(bar, "text", { x: metres * scale + 6, y: 5, "font-size": 15 }, `${number(metres)} m`);
  return ([x, y]) => [(x - left) * scale, (top - y) * scale];
})();
const [routeLayer, nodeLayer, eventLayer] = [0, 1, 2].map(() => add($("map"), "g"));
const spot = (node) => project((round().points ?? data.points)[node]);
const line = (from, to) => Object.fromEntries(["x1", "y1", "x2", "y2"].map((key, i) => [key, [...spot(from), ...spot(to)][i]]));

const markers = data.names.map((name, node) => {
  const marker = add(nodeLayer, "g", { "data-node": name, "stroke-width": RADIUS / 8 });
  add(marker, "title", {}, name);
  if (node >= SINK) {
    const half = Math.max(RADIUS, 8);
    add(marker, "rect", { x: -half, y: -half, width: 2 * half, height: 2 * half });
    return marker;
  }
  const arm = 0.7 * RADIUS;
  add(marker, "circle", { class: "body", r: RADIUS });
  // A stroke as wide as its circle makes a pie.
  add(marker, "circle", { class: "charge", r: 0.46 * RADIUS, "stroke-width": 0.92 * RADIUS, pathLength: 1, transform: "rotate(-90)" });
  add(marker, "path", { class: "cross", d: `M${-arm} ${-arm}L${arm} ${arm}M${-arm} ${arm}L${arm} ${-arm}` });
  return marker;
});

/** The nodes that are down after this step, each with the reason. */
function downNodes() {
  const down = new Map(round().down);
  for (const [kind, node] of round().steps.slice(0, now.step).flatMap((step) => step.marks)) {
    if (kind === "recover") down.delete(node);
    if (kind === "empty" || kind === "crash") down.set(node, kind);
  }
  return down;
}

const charge = (node) => (data.capacity_j[node] ? energy()[node] / data.capacity_j[node] : 1);

function drawMap(down, moving) {
  routeLayer.replaceChildren();
  round().parents.forEach((parent, node) => {
    if (parent >= 0) add(routeLayer, "line", { class: "route", "stroke-width": RADIUS / 7, ...line(node, parent) });
  });
  markers.forEach((marker, node) => {
    marker.setAttribute("transform", `translate(${spot(node)})`);
    if (node >= SINK) return;
    marker.setAttribute("class", down.get(node) ?? (charge(node) < 0.2 ? "low" : ""));
    marker.querySelector(".charge").setAttribute("stroke-dasharray", `${charge(node)} 1`);
  });
  eventLayer.replaceChildren();
  thisStep().hops.forEach((hop) => drawHop(hop, moving));
  for (const [kind, node] of thisStep().marks) {
    const [x, y] = spot(node);
    if (kind === "lose") add(eventLayer, "text", { class: "lost", x: x - RADIUS - 9, y, "font-size": 24 }, "!");
    else drawRing(node, kind.endsWith("alarm") ? "alarm" : "", 2.2, kind === "false alarm");
  }
  drawRing(now.node, "collect", 1.5, false);
  const [x, y] = spot(now.node);
  const name = data.names[now.node];
  const label = { x, y: y - 1.5 * Math.max(RADIUS, 8) - 6, "font-size": 18, "text-anchor": ["start", "middle", "end"][(x > 80) + (x > MAP - 80)] };
  add(eventLayer, "text", label, name.length > 24 ? `${name.slice(0, 23)}…` : name);
}

function drawRing(node, look, size, dashed) {
  const [cx, cy] = spot(node);
  const r = size * Math.max(RADIUS, node >= SINK ? 11 : 6) * (node >= SINK ? 1.1 : 1);
  add(eventLayer, "circle", { class: `ring ${look}`, cx, cy, r, "stroke-width": 3, "stroke-dasharray": dashed ? "5 4" : "none" });
}

/** A dot whose area grows with its bytes. It comes to rest short of the receiver, to leave that in view. */
function drawHop([from, to, port, , size], moving) {
  const hop = add(eventLayer, "g", { class: `hop ${port}` });
  const ends = line(from, to);
  add(hop, "line", { "stroke-width": RADIUS / 4, ...ends });
  const r = RADIUS * Math.min(0.35 + Math.sqrt(size) / 50, 1.4);
  const at = (share) => `translate(${ends.x1 + share * (ends.x2 - ends.x1)}px, ${ends.y1 + share * (ends.y2 - ends.y1)}px)`;
  const rest = Math.max(1 - (RADIUS + r) / Math.hypot(ends.x2 - ends.x1, ends.y2 - ends.y1), 0.5);
  const dot = add(hop, "circle", { r, style: `transform: ${at(rest)}` });
  if (moving && !matchMedia("(prefers-reduced-motion: reduce)").matches) {
    dot.animate({ transform: [at(0), at(rest)] }, 0.8 * stepMs());
  }
}

// ---- The chosen node

function facts(down) {
  const node = now.node;
  if (node >= SINK) return data.names.length > SINK + 1 ? "All sinks feed one server, which is shown here." : "The sink has mains power.";
  const state = { empty: "It has run empty.", crash: "It has crashed." }[down.get(node)] ?? "It is running.";
  const battery = data.capacity_j[node] ? ` Battery: ${joules(energy()[node])} (${(100 * charge(node)).toFixed(1)}%).` : "";
  const parent = round().parents[node];
  const route = parent < 0 ? "" : ` Its parent is ${called(data.names[parent])}.`;
  return `${state}${battery} This round costs it ${joules(round().spent_j[node])}.${route}`;
}

function addCard(cards, title, size, space, origin = -1) {
  const figure = add(cards, "figure");
  const picture = strategy().spaces[space];
  const details = size ? [size] : [];
  if (picture) {
    const svg = add(figure, "svg", { viewBox: "0 0 100 100", role: "img", "aria-label": `The space: ${title}` });
    add(svg, "image", { href: `data:image/png;base64,${picture.png}`, width: 100, height: 100 });
    for (const [x, y, rx, ry, turn, lead] of picture.rings ?? []) {
      add(svg, "ellipse", { rx, ry, transform: `translate(${x} ${y}) rotate(${turn})`, stroke: data.view.classes[lead][1] });
    }
    details.push(counted(picture.elements, picture.rings ? "footprint" : "element"));
  }
  const caption = add(figure, "figcaption");
  const heading = add(caption, origin < 0 ? "strong" : "button", {}, title);
  if (origin >= 0) {
    heading.onclick = () => {
      show({ node: origin });
      $("node").focus(); // The button is gone.
    };
  }
  add(caption, "div", {}, details.join(", "));
}

function addMessages(cards, part, key, title) {
  const messages = (part[key] ?? []).map((index) => round().messages[index]);
  for (const { origin, round: made, bytes: size, space } of messages) {
    const note = made === round().round ? "" : `, of round ${made}`;
    const link = key === "received" ? data.names.indexOf(origin) : -1;
    addCard(cards, title ?? `From ${called(origin)}`, bytes(size) + note, space, link);
  }
  const unlisted = (part[`all_${key}`]?.[0] ?? 0) - messages.length;
  if (unlisted) addCard(cards, `And ${unlisted.toLocaleString("en")} more`);
}

function drawParts() {
  const part = round().parts[Math.min(now.node, SINK)] ?? {};
  const total = (key) => (part[key] ? `${counted(part[key][0], "message")}, ${bytes(part[key][1])}` : "no contribution");
  const group = (id, heading) => {
    add($("parts"), "h2", {}, heading);
    return add($("parts"), "div", { id, class: "cards" });
  };
  $("parts").replaceChildren();
  const verb = part.relays && part.received ? "Relayed" : "Received";
  addMessages(group("received", `${verb} in round ${round().round}: ${total("all_received")}`), part, "received");
  if (now.node < SINK) {
    const cards = group("made", `${part.relays && part.received ? "Sent of its own" : "Sent"}: ${total("all_sent")}`);
    if ("own_bytes" in part) addCard(cards, "Its own", `${bytes(part.own_bytes)} in memory`, part.own);
    addMessages(cards, part, "sent", part.received && !part.relays ? "Their merge, as sent" : "As sent");
  } else if ("merged" in part || "model" in part) {
    const cards = group("made", "Merged at the sink");
    if ("merged" in part) addCard(cards, "This round", "", part.merged);
    if ("model" in part) addCard(cards, "With its history", "", part.model);
  }
  drawOtherTraffic();
  drawKey();
}

/** Alarms, the downlink and gossip, counted where they reached a neighbour. */
function drawOtherTraffic() {
  const all = round().steps.flatMap((step) => step.hops).filter((hop) => hop[2] !== "collect");
  ["sent", "received"].forEach((verb, end) => {
    const hops = all.filter((hop) => Math.min(hop[end], SINK) === Math.min(now.node, SINK));
    for (const port of new Set(hops.map((hop) => hop[2]))) {
      const [count, size] = [3, 4].map((column) => sum(hops.filter((hop) => hop[2] === port).map((hop) => hop[column])));
      add($("parts"), "p", {}, `It ${verb} ${counted(count, `${port} message`)} (${bytes(size)}).`);
    }
  });
}

function drawKey() {
  const pictured = $("parts").querySelector("svg");
  $("classes").replaceChildren();
  if (!pictured) {
    $("view").textContent = strategy().spaces.length
      ? "The replay holds no space of this node in this round."
      : "Only the strategies merge, footprints and forward have pictures. This one shows the sizes of its messages.";
    return;
  }
  for (const [name, colour] of data.view.classes) {
    const entry = add($("classes"), "span");
    add(entry, "i", { style: `background: ${colour}` });
    entry.append(name);
  }
  const axes = data.view.axes.map(([name, low, high], i) => `${["Across", "Up"][i]}: ${name}, from ${number(low)} to ${number(high)}.`);
  const held = data.view.held.map(([name, value]) => `${name} = ${number(value)}`);
  const others = strategy().spaces[0].rings
    ? `Rings are the largest footprints. Far from all of them, the colours are faint.${held.length ? " The other attributes may have any value." : ""}`
    : held.length ? `The other attributes are held at typical values${held.length > 6 ? "" : ` (${held.join(", ")})`}.` : "";
  $("view").textContent = `Each picture shows the likeliest class, paler where it is less sure. ${axes.join(" ")} ${others}`;
}

// ---- The controls

function show(change, moving = false) {
  const before = { ...now };
  Object.assign(now, change);
  if ("strategy" in change) $("round").replaceChildren(...strategy().rounds.map((each, index) => new Option(each.round, index)));
  for (const key of ["strategy", "round", "node"]) $(key).value = now[key];
  $("step").max = lastStep();
  $("step").value = now.step;
  const down = downNodes();
  drawMap(down, moving);
  $("status").textContent = status(down);
  $("facts").textContent = facts(down);
  if ("strategy" in change || now.round !== before.round || now.node !== before.node) drawParts();
}

const atEnd = () => now.step === lastStep() && now.round === strategy().rounds.length - 1;

function forward() {
  if (!atEnd()) show(now.step < lastStep() ? { step: now.step + 1 } : { round: now.round + 1, step: 0 }, true);
}

function back() {
  if (now.step) show({ step: now.step - 1 });
  else if (now.round) show({ round: now.round - 1, step: strategy().rounds[now.round - 1].steps.length + 1 });
}

function play(playing) {
  clearTimeout(now.timer);
  now.timer = null;
  if (playing) {
    if (atEnd()) show({ round: 0, step: 0 });
    forward();
    if (!atEnd()) now.timer = setTimeout(play, stepMs(), true);
  }
  $("play").textContent = now.timer ? "Pause" : "Play";
  $("status").setAttribute("aria-live", now.timer ? "off" : "polite");
}

const paused = (action) => () => {
  play(false);
  action();
};
const toRound = (index) => strategy().rounds[index] && show({ round: index, step: 0 });
const toNode = (node) => show({ node: (node + data.names.length) % data.names.length });
const KEYS = {
  " ": () => play(!now.timer),
  ArrowRight: paused(forward),
  ArrowLeft: paused(back),
  "]": () => toRound(now.round + 1),
  "[": () => toRound(now.round - 1),
  n: () => toNode(now.node + 1),
  p: () => toNode(now.node - 1),
  u: () => round().parents[now.node] >= 0 && toNode(round().parents[now.node]),
};

document.onkeydown = (event) => {
  const action = KEYS[event.key.length === 1 ? event.key.toLowerCase() : event.key];
  // A control keeps the keys that it uses itself. Some keyboards need Alt or AltGr for the brackets.
  const taken = event.target.matches("select") || (event.key === " " && event.target.matches("button"));
  const shortcut = !"[]".includes(event.key) && (event.ctrlKey || event.metaKey || event.altKey);
  if (!action || taken || shortcut) return;
  event.preventDefault();
  action();
};
$("play").onclick = KEYS[" "];
$("forward").onclick = KEYS.ArrowRight;
$("back").onclick = KEYS.ArrowLeft;
$("step").oninput = paused(() => show({ step: Number($("step").value) }));
$("round").onchange = () => toRound(Number($("round").value));
$("node").onchange = () => toNode(Number($("node").value));
$("strategy").onchange = () => {
  const chosen = Number($("strategy").value);
  const distances = data.strategies[chosen].rounds.map((each) => Math.abs(each.round - round().round));
  show({ strategy: chosen, round: distances.indexOf(Math.min(...distances)), step: 0 });
};
// The nearest node, since a finger is wider than a marker.
$("map").onclick = (event) => {
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform($("map").getScreenCTM().inverse());
  const distances = data.names.map((_, node) => Math.hypot(spot(node)[0] - x, spot(node)[1] - y));
  toNode(distances.indexOf(Math.min(...distances)));
};

$("strategy").append(...data.strategies.map((each, index) => new Option(each.name, index)));
$("node").append(...data.names.map((name, index) => new Option(name, index)));
// It opens on a strategy that has spaces to show, and on a round that holds them.
const opening = data.strategies.findIndex((each) => each.spaces.length);
const pictured = data.strategies[Math.max(opening, 0)].rounds.findIndex((each) => "merged" in each.parts[SINK]);
show({ strategy: Math.max(opening, 0), round: Math.max(pictured, 0) });
