// Runs before JupyterLab does: it brings the workspace up to date, and says where the work is kept.

import * as store from "./store.js";

const VERSION_FILE = ".purgatory-lab/cache/edition";
const VERSION = import.meta.url.split("/").at(-2);
const LAST_OPEN = "Purgatory Lab: last open";
const CANNOT_INTERRUPT = "A browser cannot interrupt a cell. To end it, choose Kernel > Restart Kernel. Your answers are kept.";
const beside = (name) => new URL(name, import.meta.url);

function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

async function chore(name, pack) {
  const worker = new Worker(beside("chores.js"), { type: "module" });
  const done = await new Promise((resolve) => {
    worker.onmessage = ({ data }) => resolve(data);
    worker.onerror = () => resolve({ error: "Python could not be loaded. Reload the page." });
    worker.postMessage({ name, pack });
  });
  worker.terminate();
  if (done.error) throw new Error(done.error);
  return done;
}

// The workers then find these files in the browser's cache.
async function download(progress) {
  const sizes = await (await fetch(beside("sizes.json"))).json();
  progress.max = Object.values(sizes).reduce((sum, size) => sum + size);
  progress.value = 0;
  const each = async (name) => {
    const reader = (await fetch(beside(name))).body.getReader();
    for (let piece; (piece = (await reader.read()).value); ) progress.value += piece.length;
  };
  await Promise.all(Object.keys(sizes).map(each));
}

async function saveToFile() {
  await window.jupyterapp?.commands.execute("docmanager:save-all");
  const href = URL.createObjectURL(new Blob([(await chore("pack")).pack], { type: "application/zip" }));
  make("a", { href, download: "purgatory-lab.zip" }).click();
}

async function openFile(file) {
  await window.jupyterapp.commands.execute("docmanager:save-all");
  const { news } = await chore("unpack", new Uint8Array(await file.arrayBuffer()));
  sessionStorage.setItem("news", [`${file.name} is open.`, ...news].join(" "));
  location.reload(); // an open notebook may have been replaced
}

function workBar(news, canOpen) {
  const kept = "Your work is kept in this browser only, which may clear it.";
  const says = make("span", { role: "status" }, news || kept);
  const busy = (action) => async () => {
    says.textContent = "Working…";
    try {
      await action();
      says.textContent = kept;
    } catch (error) {
      says.textContent = error.message;
    }
  };
  const picker = make("input", { type: "file", accept: ".zip", hidden: true });
  picker.onchange = busy(() => openFile(picker.files[0]).finally(() => (picker.value = "")));
  const save = make("button", { onclick: busy(saveToFile) }, "Save my work to a file");
  const open = make("button", { onclick: () => picker.click(), hidden: !canOpen }, "Open a saved file");
  return make("div", { id: "pl-work" }, says, save, open, picker);
}

function cannotRun(cover, hasWork) {
  cover.replaceChildren(
    make("h1", {}, "This browser cannot run the course"),
    make("p", {}, "The checks need WebAssembly stack switching, which is in Chrome and Edge 137, Firefox 153 and Safari 27, or later."),
    make("p", {}, "Here you can still ", make("a", { href: "../../index.html" }, "read every chapter, play its pictures and try its predictions"), "."),
  );
  if (hasWork) cover.append(workBar("", false));
}

async function prepare(cover) {
  const [stored] = await store.read([VERSION_FILE]);
  if (!WebAssembly.Suspending) return cannotRun(cover, Boolean(stored));
  let news = sessionStorage.getItem("news") ?? "";
  sessionStorage.removeItem("news");
  if (new TextDecoder().decode(stored?.bytes) !== VERSION) {
    const [says, progress] = [make("p", { role: "status" }, "Downloading Python…"), make("progress")];
    progress.ariaLabel = "Loading";
    cover.replaceChildren(make("h1", {}, "Purgatory Lab"), says, progress);
    await download(progress);
    says.textContent = "Setting up your workspace…";
    progress.removeAttribute("value");
    news = (await chore("refresh")).news.join(" ");
    await store.write([{ path: VERSION_FILE, bytes: new TextEncoder().encode(VERSION) }]);
  }
  navigator.storage?.persist();
  cover.replaceWith(workBar(news, true));
  return true;
}

// Saved pictures wait for this reply whenever the kernel is slow to start, and JupyterLite never
// sends it. A kernel that is still starting has no widgets.
function answerForComms(kernel) {
  if (kernel) Object.getPrototypeOf(kernel).requestCommInfo = async () => ({ content: { status: "ok", comms: {} } });
}

// JupyterLab takes its own unfinished save for another's change, and asks which version to keep.
// With a save every five seconds, a learner's own would often meet one.
function saveInTurn(context) {
  if (Object.hasOwn(context, "save")) return;
  const save = context.save.bind(context);
  let saving = null;
  context.save = () => {
    if (saving) return saving.then(() => context.model.dirty && context.save());
    return (saving = save().finally(() => (saving = null)));
  };
}

async function joinJupyterLab() {
  while (!window.jupyterapp) await new Promise((resolve) => setTimeout(resolve, 50));
  const { commands, serviceManager, shell } = window.jupyterapp;
  serviceManager.contents.fileChanged.connect((_, { type, newValue }) =>
    store.changes.postMessage(type === "save" ? newValue.path : ""),
  );
  shell.currentChanged.connect(() => {
    const { context, sessionContext } = shell.currentWidget ?? {};
    if (!context) return;
    for (const storage of [sessionStorage, localStorage]) storage.setItem(LAST_OPEN, context.path);
    saveInTurn(context);
    sessionContext?.ready.then(() => answerForComms(sessionContext.session?.kernel));
  });
  // A notebook is shown just before it has a session. A cell that is run then would be dropped.
  const execute = commands.execute.bind(commands);
  commands.execute = (id, ...given) => {
    if (/interrupt/.test(id)) document.querySelector("#pl-work span").textContent = CANNOT_INTERRUPT;
    const session = /^(notebook|runmenu):run/.test(id) && shell.currentWidget?.sessionContext;
    return session && !session.isReady ? session.ready.then(() => execute(id, ...given)) : execute(id, ...given);
  };
}

// Whether JupyterLab may start.
export async function ready() {
  document.head.append(make("link", { rel: "stylesheet", href: beside("page.css") }));
  if (!document.body) await new Promise((resolve) => addEventListener("DOMContentLoaded", resolve));
  const cover = document.body.appendChild(make("div", { id: "pl-cover" }));
  try {
    // Two tabs may be opened at once. Only a secure page has locks, and either order is safe.
    const alone = (action) => navigator.locks?.request(VERSION_FILE, action) ?? action();
    if (!(await alone(() => prepare(cover)))) return false;
  } catch (error) {
    cover.replaceChildren(make("h1", {}, "The course could not start"), make("p", {}, error.message));
    return false;
  }
  const [url, last] = [new URL(location), sessionStorage.getItem(LAST_OPEN) ?? localStorage.getItem(LAST_OPEN)];
  if (last && !url.searchParams.has("path") && (await store.read([last])).length) {
    url.searchParams.set("path", last);
    history.replaceState(null, "", url);
  }
  joinJupyterLab();
  return true;
}
