// Plays what Python has drawn: see film.py and player.py. It decides nothing about the picture.

const SPEEDS = { "½×": 0.5, "1×": 1, "4×": 4, "16×": 16 };
const POLL_MS = 1000;
const PIECE_BYTES = 3_000_000;
const REST_MS = 150;
const PATIENCE_MS = 2500;
const WHAT_TO_RUN = "Choose Run > Run All Cells.";
const NO_KERNEL = `These controls have no kernel behind them. ${WHAT_TO_RUN}`;
const ARROWS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };
const NO_ANSWER = `Waiting for the kernel. If no cell is running, it has stopped. ${WHAT_TO_RUN}`;

function make(tag, attributes = {}, ...children) {
  const node = ["svg", "g"].includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

function write(node, text) {
  if (node.textContent !== text) node.textContent = text; // a live region would repeat itself
}

const prefersStillness = () => matchMedia("(prefers-reduced-motion: reduce)").matches;

// The drawing: one frame at a time, and the note on whatever is pointed at.
class Stage {
  sprites = new Map();
  chosen = null;

  constructor(seek) {
    this.backdrop = make("g");
    this.svg = make("svg", { class: "pl-svg", role: "group" }, this.backdrop);
    this.node = make("div", { class: "pl-stage" }, this.svg);
    this.more = make("div", { class: "pl-more", hidden: "" }, "← Scroll sideways to see it all →");
    this.note = make("div", { class: "pl-note" });
    const nameAt = (event) => event.target.closest("[data-note]")?.dataset.note ?? null;
    const choose = (event) => {
      this.chosen = nameAt(event) === this.chosen ? null : nameAt(event);
      const track = this.tracks.get(this.chosen);
      if (track && !this.sprites.has(this.chosen)) seek(track[(track.length - 1) >> 1][0]);
      this.explain(this.chosen);
    };
    this.svg.onclick = choose;
    this.svg.onkeydown = (event) => {
      if (event.key in ARROWS && this.step(nameAt(event), ARROWS[event.key])) event.preventDefault();
      if (!["Enter", " "].includes(event.key) || event.shiftKey || !nameAt(event)) return;
      event.preventDefault();
      choose(event);
    };
    for (const type of ["pointerover", "focusin"]) {
      this.svg.addEventListener(type, (event) => this.explain(nameAt(event) ?? this.chosen));
    }
    this.svg.addEventListener("focusin", ({ target }) => {
      if (target !== this.svg || !target.matches(":focus-visible")) return;
      write(this.note, "The arrow keys go from one thing in the picture to the next. Enter picks it.");
    });
    this.svg.onpointerleave = () => this.explain(this.chosen);
    new ResizeObserver(() => {
      this.more.hidden = this.node.scrollWidth <= this.node.clientWidth + 1;
      if (this.more.hidden) this.node.removeAttribute("tabindex");
      else this.node.tabIndex = 0;
    }).observe(this.node);
  }

  // The picture is one stop for Tab. Inside it, go row by row, as things are seen.
  step(from, by) {
    const places = new Map();
    for (const node of this.svg.querySelectorAll("[data-note]")) {
      const { x, y, width, height } = node.getBoundingClientRect();
      const { note } = node.dataset;
      if (width + height && this.noteOn(note) && !places.has(note)) {
        places.set(note, { node, x, row: Math.round((y + height / 2) / 4) });
      }
    }
    const seen = [...places.values()].sort((a, b) => a.row - b.row || a.x - b.x);
    const at = seen.indexOf(places.get(from));
    const next = seen.at(at < 0 ? Math.min(by, 0) : (at + by) % seen.length)?.node;
    if (!next) return false;
    const marks = { role: "button", tabindex: -1, "aria-label": this.noteOn(next.dataset.note) };
    for (const each of Object.entries(marks)) next.setAttribute(...each);
    next.focus();
    return true;
  }

  load(film) {
    if (film.backdrop !== this.film?.backdrop) this.backdrop.innerHTML = film.backdrop;
    this.film = film;
    this.tracks = new Map(film.tracks);
    this.node.hidden = !film.height;
    this.svg.setAttribute("viewBox", `0 0 ${film.width} ${film.height}`);
    this.svg.setAttribute("aria-label", film.alt);
  }

  show(frame) {
    const gone = new Set(this.sprites.keys());
    for (const [name, track] of this.tracks) {
      const change = track.findLast(([at]) => at <= frame);
      if (!(change?.length > 1)) continue;
      const [, x, y, look, note, degrees] = change;
      if (!gone.delete(name)) {
        this.sprites.set(name, { node: this.svg.appendChild(make("g", { class: "pl-sprite" })) });
      }
      const sprite = this.sprites.get(name);
      sprite.node.style.transform = `translate(${x}px, ${y}px) rotate(${degrees}deg)`;
      if (sprite.look !== this.film.looks[look]) {
        sprite.node.innerHTML = sprite.look = this.film.looks[look];
      }
      sprite.note = note;
      if (this.noteOn(name)) sprite.node.dataset.note = name;
    }
    for (const name of gone) {
      this.sprites.get(name).node.remove();
      this.sprites.delete(name);
    }
    if (this.svg.querySelector("[data-note]")) this.svg.tabIndex = 0;
    else this.svg.removeAttribute("tabindex");
    this.explain(this.chosen);
  }

  noteOn(name) {
    return [this.film.notes[name], this.sprites.get(name)?.note].filter(Boolean).join(" ");
  }

  explain(name) {
    for (const node of this.svg.querySelectorAll("[data-note]")) {
      node.classList.toggle("pl-chosen", node.dataset.note === name);
    }
    write(this.note, this.noteOn(name) || this.film.invitation);
    this.note.classList.toggle("pl-open", Boolean(this.film.invitation));
  }
}

// Play, step, scrub and speed. Time is warped, so that each event is on screen long enough to see.
class Transport {
  frames = [];
  at = 0;
  timer = null;

  constructor(root, show) {
    this.root = root;
    this.show = show;
    const button = (label, onclick) => make("button", { type: "button", onclick }, label);
    this.toggle = button("Play", () => (this.timer ? this.pause() : this.play()));
    this.toggle.className = "pl-play";
    this.scrubber = make("input", {
      type: "range",
      class: "pl-scrubber",
      "aria-label": "Event",
      oninput: () => this.seek(this.scrubber.valueAsNumber),
    });
    this.clock = make("span", { class: "pl-clock" });
    const speeds = Object.keys(SPEEDS).map((label) => make("option", {}, label));
    this.speed = make("select", { "aria-label": "Speed" }, ...speeds);
    this.speed.value = "1×";
    this.node = make(
      "div",
      { class: "pl-row" },
      this.toggle,
      button("Previous event", () => this.seek(this.at - 1, 350)),
      button("Next event", () => this.seek(this.at + 1, 350)),
      this.scrubber,
      this.clock,
      this.speed,
    );
  }

  go(frame, glideMs) {
    this.at = Math.max(0, Math.min(frame, this.frames.length - 1));
    const [atMs, says] = this.frames[this.at] ?? [null, ""];
    this.atMs = atMs;
    const time = atMs?.toLocaleString("en", { maximumFractionDigits: 1 });
    const text = time ? `${time} ms` : `${this.at} of ${this.frames.length - 1}`;
    this.root.style.setProperty("--pl-glide", `${glideMs}ms`);
    this.scrubber.max = this.frames.length - 1;
    this.scrubber.value = this.at;
    this.scrubber.setAttribute("aria-valuetext", text);
    write(this.clock, text);
    this.show(this.at, says);
  }

  seek(frame, glideMs = 0) {
    this.pause();
    this.go(frame, glideMs);
  }

  // With `withinMs`, the frames that are left share that time.
  play(withinMs) {
    const last = this.frames.length - 1;
    const evenMs = withinMs / (last - this.at);
    const step = () => {
      if (this.at >= last || !this.root.isConnected) return this.pause();
      const readingMs = 600 + Math.min(12 * this.frames[this.at + 1][1].length, 1400);
      const holdMs = evenMs || readingMs / SPEEDS[this.speed.value];
      this.timer = setTimeout(step, holdMs);
      this.go(this.at + 1, Math.min(holdMs, 500));
      if (this.at === last) this.pause();
    };
    this.pause();
    write(this.toggle, "Pause");
    if (this.at < last) return step();
    this.timer = setTimeout(step, 700);
    this.go(0, 0);
  }

  pause() {
    this.timer = clearTimeout(this.timer) ?? null;
    write(this.toggle, "Play");
  }
}

function makeControl({ kind, label, options }, onChange) {
  if (kind === "choice") {
    const name = `pl-${Math.random()}`;
    const inputs = options.map((_, at) =>
      make("input", { type: "radio", name, onchange: () => onChange(at) }),
    );
    const labels = inputs.map((input, at) => make("label", {}, input, options[at]));
    const node = make("span", { role: "radiogroup", "aria-label": label }, label, ...labels);
    return { node, set: (at) => (inputs[at].checked = true) };
  }
  if (kind === "menu") {
    const items = options.map((option) => make("option", {}, option));
    const menu = make("select", { onchange: () => onChange(menu.selectedIndex) }, ...items);
    return { node: make("label", {}, label, menu), set: (at) => (menu.selectedIndex = at) };
  }
  const value = make("span", { class: "pl-value", "aria-hidden": true });
  const input = make("input", { type: "range", max: options.length - 1, "aria-label": label });
  const set = (at) => {
    input.value = at;
    input.setAttribute("aria-valuetext", (value.textContent = options[at]));
  };
  input.oninput = () => {
    set(input.valueAsNumber);
    onChange(input.valueAsNumber);
  };
  return { node: make("label", {}, label, input, value), set };
}

// The controls, and the talk with the kernel. One message is out at a time, and while a slider is
// dragged only its latest place is kept.
function renderFilm(root, model) {
  const part = (name, more = {}) => make("div", { class: name, ...more });
  const [title, caption, table] = ["pl-title", "pl-caption", "pl-table"].map((name) => part(name));
  const [panel, buttons] = [part("pl-row pl-controls"), part("pl-row")];
  const [says, notice] = ["pl-says", "pl-notice"].map((n) => part(n, { "aria-live": "polite" }));
  const stage = new Stage((frame) => transport.seek(frame));
  const transport = new Transport(root, (frame, text) => {
    says.setAttribute("aria-live", transport.timer ? "off" : "polite");
    write(says, text);
    stage.show(frame);
  });
  const controls = new Map();
  const queue = [];
  let sent = null;
  let connected = true;
  let patience, polling, resting, glimpses;

  function send(message) {
    if (!connected) return;
    if (message) clearTimeout(resting);
    if (message?.places && queue.at(-1)?.places) Object.assign(queue.at(-1).places, message.places);
    else if (message) queue.push(message);
    if (sent || !queue.length) return;
    patience = setTimeout(() => write(notice, NO_ANSWER), PATIENCE_MS);
    model.send((sent = queue.shift()));
  }

  function move(name, at) {
    const moment = glimpses && !transport.timer ? { at_ms: transport.atMs } : {};
    send({ places: { [name]: at }, ...moment });
  }

  function follow(on) {
    polling = clearInterval(polling);
    const poll = () => (root.isConnected ? sent || send({ poll: true }) : follow(false));
    if (on) polling = setInterval(poll, POLL_MS);
    if (on) poll();
    write(follower, on ? "Stop following" : "Follow the broker");
  }
  const follower = make("button", { type: "button", class: "pl-main" }, "Follow the broker");
  follower.onclick = () => follow(!polling);

  function showButtons(wanted) {
    while (buttons.children.length > wanted.length) buttons.lastChild.remove();
    wanted.forEach(([label, enabled], at) => {
      const button = buttons.children[at] ?? buttons.appendChild(make("button", { type: "button" }));
      write(button, label);
      button.className = ["Undo", "Back", "Start again"].includes(label) ? "" : "pl-main";
      button.setAttribute("aria-disabled", !(enabled && connected)); // it keeps the focus
      button.onclick = () => enabled && send({ press: label });
    });
  }

  function moveTo(film, cause) {
    const [before, wasPlaying] = [transport.frames, Boolean(transport.timer)];
    const last = film.frames.length - 1;
    const atMs = cause?.poll ? before.at(-1)?.[0] : transport.atMs;
    const sameTime = () => film.frames.findLastIndex((frame) => frame[0] <= atMs);
    transport.frames = film.frames;
    const from = cause?.poll ? sameTime() : cause?.press && before.length ? before.length - 1 : last;
    if (from < last && film.scrubs && !film.problem && !prefersStillness()) {
      transport.at = from;
      transport.play(cause.poll ? POLL_MS : undefined);
    } else if (cause?.places && film.poster !== last) {
      transport.seek(sameTime());
      transport.atMs = atMs; // or it would slip back with each move
      if (wasPlaying) transport.play();
    } else {
      transport.seek(film.poster, cause ? 350 : 0);
    }
  }

  function update() {
    const shown = JSON.parse(model.get("shown"));
    const { film } = shown;
    const cause = sent;
    sent = clearTimeout(patience);
    for (const each of shown.controls) {
      if (!controls.has(each.name)) {
        controls.set(each.name, makeControl(each, (at) => move(each.name, at)));
        panel.append(controls.get(each.name).node);
      }
      if (!queue.length) controls.get(each.name).set(each.at);
      controls.get(each.name).node.hidden = film.hidden.includes(each.name);
    }
    if (shown.polls && !follower.isConnected) panel.prepend(follower);
    for (const input of panel.querySelectorAll("input, select, button")) input.disabled = !connected;
    showButtons(film.buttons);
    const isDead = !connected && panel.children.length + film.buttons.length > 0;
    write(notice, [isDead && NO_KERNEL, film.notice].filter(Boolean).join("\n"));
    write(title, film.title);
    write(caption, film.caption);
    const row = ([name, value]) => make("div", {}, name, make("b", {}, value));
    table.replaceChildren(...film.table.map(row));
    says.hidden = !film.frames.length;
    transport.node.hidden = !film.scrubs || !film.frames.length;
    stage.load(film);
    glimpses = shown.glimpses;
    if (cause?.at_ms === undefined || film.problem) {
      moveTo(film, cause);
    } else {
      transport.show(film.poster, film.frames[film.poster][1]);
      if (!queue.length) resting = setTimeout(() => send({ places: {} }), REST_MS);
    }
    send();
  }

  caption.setAttribute("aria-live", "polite");
  root.append(title, notice, panel, buttons, stage.node, stage.more, table, transport.node, says);
  root.append(stage.note, caption);
  model.on("change:shown", update);
  update();
  watchConnection(model, (isLive) => {
    if (isLive === connected) return;
    [connected, sent, queue.length] = [isLive, null, 0];
    follow(false);
    update();
  });
}

// ipywidgets' own model. It knows when it has lost its kernel, but anywidget does not pass that on.
const ownModel = async (model) => model.widget_manager?.get_model(model.get("own_id"));

async function watchConnection(model, onChange) {
  const own = await ownModel(model);
  own?.on("comm_live_update", () => onChange(own.comm_live));
  onChange(own?.comm_live ?? true);
}

// What outlasts a kernel, for as long as its notebook is open: the pictures, and the guesses.
// JupyterLab saves only widgets that have a kernel. Ours need none to be shown, so add them.
function keptBy(manager) {
  if (manager.purgatoryLab) return manager.purgatoryLab;
  const kept = (manager.purgatoryLab = { models: new Set(), guesses: new Map() });
  const liveState = manager.get_state_sync?.bind(manager);
  manager.get_state_sync = (options) => {
    const saved = liveState(options);
    for (const own of kept.models) {
      const state = own.serialize(own.get_state(true));
      delete state.layout;
      saved.state[own.model_id] ??= {
        model_name: own.name,
        model_module: own.module,
        model_module_version: own.get("_model_module_version"),
        state,
      };
    }
    return saved;
  };
  return kept;
}

async function keepWhenSaved(model) {
  const own = await ownModel(model);
  if (!own) return;
  const { models } = keptBy(own.widget_manager);
  models.add(own);
  own.once("destroy", () => models.delete(own));
}

// Whose code runs. An editor may have changed an answer while this window was not looking.
function renderCredit(root, model) {
  const [past, words] = [make("div", { hidden: "" }, "When this cell last ran:"), make("div")];
  const update = () => (words.innerHTML = JSON.parse(model.get("shown")).html);
  const ask = () => root.isConnected && past.hidden && model.send({});
  root.classList.add("pl-credit");
  root.append(past, words);
  model.on("change:shown", update);
  update();
  addEventListener("focus", ask);
  watchConnection(model, (isLive) => {
    past.hidden = isLive;
    if (isLive && model.get("own_id")) model.send({});
  });
  return () => removeEventListener("focus", ask);
}

// The result stays out of the page until there is a guess, or a skip.
function renderPrediction(root, model, { what, result, unit, because }) {
  const line = make("div", { class: "pl-row" });
  const outcome = make("div", { "aria-live": "polite", tabindex: -1 });
  let connected = false;
  let remember = () => {};
  const key = `${model.get("cell_id")} ${what}`;
  watchConnection(model, (isLive) => (connected = isLive));

  function reveal(said) {
    const yours = said === "skipped" ? "" : ` You said ${said}.`;
    line.remove();
    outcome.replaceChildren(`${what} `, make("b", {}, `${result} ${unit}`), `.${yours}`);
    if (because) outcome.append(make("div", { class: "pl-because" }, because));
  }

  function settle(said) {
    reveal(said);
    remember(said);
    model.set("guess", said);
    if (connected) model.save_changes();
  }

  function answer(said) {
    settle(said);
    outcome.focus({ preventScroll: true });
  }

  function check() {
    const typed = input.value.replace(unit, "").replace("%", "").trim();
    const digits = /^[1-9]\d{0,2}([,_\s]\d{3})+(\.\d+)?$/.test(typed)
      ? typed.replace(/[,_\s]/g, "")
      : typed;
    if (/^(\d+\.?\d*|\.\d+)(e\d)?$/i.test(digits)) answer(Number(digits).toLocaleString("en"));
    else write(outcome, "Type one number, such as 250, 1,500 or 0.5.");
  }

  const input = make("input", {
    type: "text",
    inputmode: "decimal",
    autocomplete: "off",
    placeholder: "your guess",
    "aria-label": `Your guess: ${what} how many ${unit}?`,
    onkeydown: (event) => {
      if (event.key !== "Enter" || !input.value.trim()) return;
      event.preventDefault(); // or Shift+Enter would run the cell, and the guess would be gone
      event.stopPropagation();
      check();
    },
  });
  const button = (label, more) => make("button", { type: "button", ...more }, label);
  line.append(make("span", {}, what), input, make("span", {}, `${unit}.`));
  line.append(button("Check", { class: "pl-main", onclick: check }));
  line.append(button("Skip", { onclick: () => answer("skipped") }));
  root.classList.add("pl-prediction");
  root.append(line, outcome);
  if (model.get("guess")) reveal(model.get("guess"));
  ownModel(model).then((own) => {
    if (!own) return;
    const { guesses } = keptBy(own.widget_manager);
    remember = (said) => {
      guesses.set(key, said);
      own.widget_manager.setDirty?.();
    };
    if (model.get("guess")) guesses.set(key, model.get("guess"));
    else if (guesses.has(key)) settle(guesses.get(key));
  });
}

// Chapter 10's box. The old verdict goes as soon as there is something new to explain.
function renderBox(root, model, { text, result, mostBytes }) {
  const area = make("textarea", { rows: 6, "aria-label": "Metrics", placeholder: "Paste metrics here" }, text);
  const picker = make("input", { type: "file", multiple: "", "aria-label": "Or upload" });
  const button = make("button", { type: "button", class: "pl-main" }, "Explain");
  const notice = make("div", { class: "pl-notice", "aria-live": "polite" });
  const verdict = make("div");
  let heard;
  const enable = (on) => (button.disabled = picker.disabled = !on);
  const send = (message) =>
    new Promise((resolve) => {
      const patience = setTimeout(() => write(notice, NO_ANSWER), 4 * PATIENCE_MS);
      heard = () => resolve(clearTimeout(patience));
      model.send(message);
    });
  const encoded = (blob) =>
    new Promise((resolve, reject) => {
      const reader = Object.assign(new FileReader(), { onerror: reject });
      reader.onload = () => resolve(reader.result.split(",").at(-1));
      reader.readAsDataURL(blob);
    });

  async function explain(files) {
    verdict.replaceChildren();
    const large = files.find((file) => file.size > mostBytes);
    write(notice, large ? `${large.name} is over the limit of 1 GiB.` : "Reading…");
    if (large) return;
    enable(false);
    try {
      await send({ begin: true });
      for (const file of files) {
        await send({ name: file.name });
        for (let at = 0; at < file.size; at += PIECE_BYTES) {
          await send({ piece: await encoded(file.slice(at, at + PIECE_BYTES)) });
        }
      }
      await send({ end: true });
      verdict.innerHTML = JSON.parse(model.get("shown")).result;
      write(notice, "");
    } catch {
      write(notice, "The browser could not read that file.");
    }
    enable(true);
  }

  button.onclick = () => {
    if (area.value.trim()) explain([new File([area.value, "\n"], "What you pasted")]);
    else write(notice, "Paste some metrics first.");
  };
  picker.onchange = async () => {
    area.value = "";
    await explain([...picker.files]);
    picker.value = ""; // so that the same file can be chosen again
  };
  verdict.innerHTML = result;
  model.on("change:shown", () => heard?.());
  root.append(area, make("div", { class: "pl-row" }, button, "or upload:", picker), notice, verdict);
  watchConnection(model, (isLive) => {
    enable(isLive);
    write(notice, isLive ? "" : NO_KERNEL);
  });
}

function render({ model, el }) {
  const root = el.appendChild(make("div", { class: "pl" }));
  // The page around us would take these keys for its own commands. It keeps Shift+Enter and Ctrl+S.
  root.onkeydown = (event) => {
    const isThePages = event.ctrlKey || event.metaKey || (event.shiftKey && event.key === "Enter");
    if (!isThePages && event.key !== "Escape") event.stopPropagation();
  };
  const shown = JSON.parse(model.get("shown"));
  keepWhenSaved(model);
  if (shown.kind === "credit") return renderCredit(root, model);
  if (shown.kind === "prediction") renderPrediction(root, model, shown);
  else if (shown.kind === "box") renderBox(root, model, shown);
  else renderFilm(root, model);
}

export default { render };
