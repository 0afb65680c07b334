"use strict";
// Plays the data that docs/results.md describes. Names come from users, so they are only ever set as text.

const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const SINK = data.nodes;
const MAP = 600; // The map's longer side, in its own units.
const RADIUS = Math.max(3, Math.min(13, 80 / Math.sqrt(data.names.length)));
const MOST_NAMES = 100;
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
const roundStart = (each) => (each.round - 1) * data.period_s;
/** Seconds since the run's start. */
const timeAt = (step) => roundStart(round()) + (round().steps[step - 1]?.time_s ?? (step > 0 ? data.period_s : 0));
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

const capital = (text) => text[0].toUpperCase() + text.slice(1);

/** A date where the log has dates, and else a day of the run. */
function moment(seconds, decimals = 0) {
  const [whole, fraction] = seconds.toFixed(decimals).split(".");
  const origin = data.start ? Date.parse(`${data.start.replace(" ", "T")}Z`) : 0;
  const [date, time] = new Date(origin + 1000 * whole).toISOString().split(/[T.]/);
  return `${data.start ? date : `day ${(1 + Math.floor(whole / 86400)).toLocaleString("en")}`}, ${time}${fraction ? `.${fraction}` : ""}`;
}

/** With as many decimals as tell it from the steps before and after. */
function thisMoment() {
  const time = timeAt(now.step);
  const others = [now.step - 1, now.step + 1].map(timeAt).filter((other) => other !== time);
  return moment(time, [0, 1, 3].find((decimals) => others.every((other) => other.toFixed(decimals) !== time.toFixed(decimals))) ?? 6);
}

const eventName = (event) => `event ${event.event}${typeof data.event === "string" ? ` (${data.event})` : ""}`;
const lateness = ({ start_s: start, arrived_s: arrived }) => `${duration(Math.abs(arrived - start))} ${arrived < start ? "before" : "after"} its start`;

function eventStory(event) {
  const outcome = event.arrived_s === null
    ? `It is missed${event.missed_because ? ` (cause: ${event.missed_because})` : ""}.`
    : `It is caught with a ${event.arrived_s < event.start_s ? "lead" : "delay"} of ${duration(Math.abs(event.arrived_s - event.start_s))}.`;
  return `${capital(eventName(event))} starts at ${called(event.node)} on ${moment(event.start_s)}. ${outcome}`;
}

function sentence([kind, node, detail, count]) {
  const name = called(data.names[node]);
  if (kind === "start") return `${capital(eventName(detail))} starts at ${name}.`;
  if (kind === "caught") return `The first alarm for ${eventName(detail)} arrives, ${lateness(detail)}.`;
  if (kind === "lose") return `${counted(count, "message")} lost at ${name}, ${LOSSES[detail] ?? detail}.`;
  if (!kind.endsWith("alarm")) {
    return `${name} ${{ empty: "runs empty", crash: "crashes", recover: "starts again" }[kind]}.`;
  }
  return detail === "sink" ? `The sink raises ${counted(count, kind)} for ${name}.` : `${name} raises ${counted(count, kind)}.`;
}

function status(down) {
  const { round: index, accuracy, spent_j: spent } = round();
  const heading = `Round ${index.toLocaleString("en")} of ${strategy().rounds_run.toLocaleString("en")}`;
  const running = `${data.nodes - [...down.keys()].filter((node) => node < SINK).length} of ${counted(data.nodes, "node")} running.`;
  if (now.step === 0) return `${heading} begins on ${thisMoment()}. ${running}`;
  if (now.step === lastStep()) {
    const score = accuracy === null ? "" : ` Accuracy ${(100 * accuracy).toFixed(1)}%.`;
    return `${heading} ends. It cost ${joules(sum(spent))}.${score} ${running}`;
  }
  const { hops, marks } = thisStep();
  const count = sum(hops.map((hop) => hop[3]));
  const moved = `${counted(count, "message")} (${bytes(sum(hops.map((hop) => hop[4])))}) moved.`;
  const more = marks.length > 3 ? [`And ${marks.length - 3} more.`] : [];
  const alarms = marks.some(([kind]) => kind === "caught") ? 0 : sum(hops.filter(isAlarmAtSink).map((hop) => hop[3]));
  const arrived = alarms ? [`${counted(alarms, "alarm")} reached a sink.`] : [];
  const told = [...marks.slice(0, 3).map(sentence), ...more, ...arrived, ...(count ? [moved] : [])].map((text) => text.replace(/^node /, "Node "));
  const early = timeAt(now.step) < data.warm_up_s ? " This is the warm-up, whose events are not scored or drawn." : "";
  return `${heading}, step ${now.step} of ${lastStep()}, on ${thisMoment()}. ${told.join(" ")}${early}`;
}

// ---- Events

const isAlarmAtSink = ([, to, port]) => port === "alarm" && to >= SINK;

/** Gives each event's start and first alarm a mark, in the step in which that alarm travels or in a new one. */
function markEvents(own) {
  const rounds = new Map(own.rounds.map((each) => [each.round, each]));
  for (const event of own.events) {
    for (const [kind, time] of [["start", event.start_s], ["caught", event.arrived_s]]) {
      const steps = time === null ? null : rounds.get(1 + Math.floor(time / data.period_s))?.steps;
      if (!steps) continue;
      const into = time % data.period_s;
      let at = steps.findIndex((step) => step.time_s >= into - 1e-6);
      if (at < 0) at = steps.length;
      const fits = steps[at]?.time_s <= into + 1e-6 || (kind === "caught" && steps[at]?.hops.some(isAlarmAtSink));
      if (!fits) steps.splice(at, 0, { time_s: into, hops: [], marks: [] });
      steps[at].marks.unshift([kind, data.names.indexOf(event.node), event, 1]);
      event.shown = true;
    }
  }
}
data.strategies.forEach(markEvents);

/** The steps of this strategy that pass a test, in order. */
const stepsWhere = (test) => strategy().rounds.flatMap((each, index) =>
  each.steps.flatMap((step, at) => (test(step) ? [{ round: index, step: at + 1 }] : [])));
const shownEvents = () => strategy().events.filter((event) => event.shown);
const share = (time) => `${(100 * time) / (strategy().rounds_run * data.period_s)}%`;

function toNext(test) {
  const found = stepsWhere(test);
  const next = found.find((place) => (place.round - now.round || place.step - now.step) > 0) ?? found[0];
  if (next) show(next);
}
const toEvent = (event) => event && show(stepsWhere((step) => step.marks.some((mark) => mark[2] === event))[0]);
const hasAlarm = (step) => step.hops.some(isAlarmAtSink)
  || step.marks.some(([kind, , place]) => kind === "caught" || (kind.endsWith("alarm") && place === "sink"));

function listEvents() {
  const [events, all] = [shownEvents(), strategy().events.length];
  $("events").hidden = !all && !stepsWhere(hasAlarm).length;
  $("next-event").disabled = $("event").disabled = !events.length;
  const heading = new Option(events.length < all ? `${events.length} of ${all} are shown` : counted(all, "event"), -1);
  $("event").replaceChildren(heading, ...events.map((event, index) => new Option(`${event.event}: ${moment(event.start_s)}`, index)));
  $("timeline").replaceChildren($("cursor"));
  for (const event of events) {
    const missed = event.arrived_s === null;
    const look = { class: missed ? "missed" : "", style: `left: ${share(event.start_s)}`, title: eventStory(event), tabindex: -1 };
    add($("timeline"), "button", look, missed ? "✗" : "●").onclick = paused(() => toEvent(event));
  }
}

/** Draws the events that are under way or warned of, and tells of the one that this step concerns. */
function drawEvents() {
  const time = timeAt(now.step);
  const marked = thisStep().marks.map((mark) => mark[2]).filter((detail) => detail.shown);
  const spans = (event) => [event.start_s, event.end_s ?? event.start_s, event.arrived_s ?? event.start_s];
  const current = shownEvents().filter((event) => Math.min(...spans(event)) <= time && time <= Math.max(...spans(event)));
  for (const event of new Set([...marked, ...current])) {
    const [cx, cy] = spot(data.names.indexOf(event.node));
    const coming = time < event.start_s - 1e-5;
    add(routeLayer, "circle", { class: "burning", cx, cy, r: 2 * RADIUS + 12, opacity: coming ? 0.35 : 1 });
    addLabel(`${eventName(event)}${coming ? " is coming" : ""}`, cx, cy + 2 * RADIUS + 12 + 0.8 * letter(), "burning");
  }
  const told = marked[0] ?? current.at(-1);
  $("event").value = shownEvents().indexOf(told);
  $("story").textContent = told ? eventStory(told) : "No event is under way. On the line, ● is one that was caught, and ✗ one that was missed.";
  $("cursor").style.left = share(time);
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
  add(bar, "text", { x: metres * scale + 6, y: 5 }, `${number(metres)} m`);
  return ([x, y]) => [(x - left) * scale, (top - y) * scale];
})();
const [routeLayer, nodeLayer, eventLayer] = [0, 1, 2].map(() => add($("map"), "g"));
let spots = [];
const spot = (node) => spots[node];
/** The height of 12 pixels, in the map's units. */
const letter = () => 12 / $("map").getScreenCTM().a;

/** A sink that would cover a node is drawn beside it. */
function placeNodes() {
  const all = (round().points ?? data.points).map(project);
  const covers = ([x, y]) => all.slice(0, SINK).some(([nodeX, nodeY]) => Math.hypot(nodeX - x, nodeY - y) < RADIUS);
  spots = all.map(([x, y], node) => (node >= SINK && covers([x, y]) ? [x + 2 * RADIUS + 6, y + RADIUS] : [x, y]));
}

let labels = [];
/** Within the map, unless it would cover an earlier one. */
function addLabel(name, middle, y, look) {
  const text = name.length > 24 ? `${name.slice(0, 23)}…` : name;
  const [height, { x: left, width }] = [letter(), $("map").viewBox.baseVal];
  const half = 0.33 * height * text.length;
  const x = Math.min(Math.max(middle, left + half), left + width - half);
  if (labels.some((other) => Math.abs(other.x - x) < other.half + half && Math.abs(other.y - y) < height)) return;
  labels.push({ x, y, half });
  add(eventLayer, "text", { class: look, x, y, "text-anchor": "middle" }, text);
}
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
  placeNodes();
  labels = [];
  $("map").setAttribute("font-size", letter());
  routeLayer.replaceChildren();
  round().parents.forEach((parent, node) => {
    if (parent >= 0) add(routeLayer, "line", { class: "route", "stroke-width": RADIUS / 7, ...line(node, parent) });
  });
  markers.forEach((marker, node) => {
    marker.setAttribute("transform", `translate(${spot(node)})`);
    if (node >= SINK) return marker.setAttribute("opacity", down.has(node) ? 0.25 : 1);
    marker.setAttribute("class", down.get(node) ?? (charge(node) < 0.2 ? "low" : ""));
    marker.querySelector(".charge").setAttribute("stroke-dasharray", `${charge(node)} 1`);
  });
  eventLayer.replaceChildren();
  thisStep().hops.forEach((hop) => drawHop(hop, moving));
  for (const [kind, node] of thisStep().marks) {
    const [x, y] = spot(node);
    if (kind === "lose") add(eventLayer, "text", { class: "lost", x: x - RADIUS - 9, y, "font-size": "1.5em" }, "!");
    else if (kind !== "start") drawRing(node, kind.endsWith("alarm") || kind === "caught" ? "alarm" : "", 2.2, kind === "false alarm");
  }
  drawRing(now.node, "collect", 1.5, false);
  const gap = 1.5 * Math.max(RADIUS, 8) + 4;
  const name = (node, look) => addLabel(data.names[node], spot(node)[0], spot(node)[1] + (node < SINK ? -gap : gap + 0.8 * letter()), look);
  drawEvents();
  name(now.node, "");
  for (let node = data.names.length - 1; node >= (SINK <= MOST_NAMES ? 0 : SINK); node--) name(node, "name");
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
  if (node >= SINK) {
    const server = data.names.length > SINK + 1 ? " All sinks feed one server, which is shown here." : "";
    return (down.has(node) ? "This sink is down." : "The sink has mains power.") + server;
  }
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
      : "This strategy sends no decision spaces, so there are no pictures, only the sizes of its messages.";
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
  if ("strategy" in change) listEvents();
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
  e: paused(() => toNext((step) => step.marks.some(([kind]) => kind === "start"))),
  a: paused(() => toNext(hasAlarm)),
  u: () => round().parents[now.node] >= 0 && toNode(round().parents[now.node]),
};

document.onkeydown = (event) => {
  const action = KEYS[event.key.length === 1 ? event.key.toLowerCase() : event.key];
  // Some keyboards need Alt or AltGr for the brackets.
  const shortcut = !"[]".includes(event.key) && (event.ctrlKey || event.metaKey || event.altKey);
  if (!action || shortcut) return;
  event.preventDefault();
  action();
};
document.onkeyup = (event) => event.key !== " "; // Or it would press the button that has the focus.
$("next-event").onclick = KEYS.e;
$("next-alarm").onclick = KEYS.a;
$("event").onchange = paused(() => toEvent(shownEvents()[$("event").value]));
window.onresize = () => show({});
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
  if ($("panel").getBoundingClientRect().top > innerHeight / 2) $("facts").scrollIntoView({ block: "center" });
};

// The address holds the place, for a reload or a link. Browsers limit how often it may change.
const PLACE = ["strategy", "round", "step", "node"];
const remember = () => history.replaceState(null, "", `#${PLACE.map((key) => now[key]).join("-")}`);
for (const kind of ["keyup", "click", "change"]) document.addEventListener(kind, remember);
setInterval(() => now.timer && remember(), 1000);

function restore() {
  const [own, index, step, node] = /^#\d+(-\d+){3}$/.test(location.hash) ? location.hash.slice(1).split("-").map(Number) : [];
  const known = step <= data.strategies[own]?.rounds[index]?.steps.length + 1 && node < data.names.length;
  if (known) show({ strategy: own, round: index, step, node });
}
window.onhashchange = restore;

$("strategy").append(...data.strategies.map((each, index) => new Option(each.name, index)));
$("node").append(...data.names.map((name, index) => new Option(name, index)));
// It opens on a strategy that has spaces to show, and on a round that holds them.
const opening = data.strategies.findIndex((each) => each.spaces.length);
const pictured = data.strategies[Math.max(opening, 0)].rounds.findIndex((each) => "merged" in each.parts[SINK]);
show({ strategy: Math.max(opening, 0), round: Math.max(pictured, 0) });
restore();
