// Starts a Python with the course in it. Python reaches what is here as the module `course`.

import { mirror } from "./mirror.js";

const beside = (name) => new URL(name, import.meta.url);

// A promise that is settled by `open`, or after that many seconds unless they are negative.
function gate(seconds) {
  const { promise, resolve } = Promise.withResolvers();
  const timer = seconds < 0 ? null : setTimeout(resolve, seconds * 1000);
  return { opened: promise, open: () => resolve(clearTimeout(timer)) };
}

// Pyodide would turn a promise that is returned to Python into a future, which JavaScript cannot await.
const promised = (action) => ({ end: onNewStack(action) });

async function onNewStack(action) {
  await null; // once the stack that asked for it waits, or ends
  try {
    await action.callPromising();
  } finally {
    action.destroy();
  }
}

export async function startPython(archives, more = {}, options = {}) {
  const download = async (name) => {
    const response = await fetch(beside(name));
    if (!response.ok) throw new Error(`${name} could not be loaded. Reload the page.`);
    return response.arrayBuffer();
  };
  const downloads = archives.map(download);
  const { loadPyodide } = await import(beside("pyodide/pyodide.js"));
  const env = { PYTHONHASHSEED: "0" };
  const python = await loadPyodide({ ...options, indexURL: beside("pyodide/").href, env });
  const extractDir = python.runPython("import site; site.getsitepackages()[0]");
  const extract = (archive) => python.unpackArchive(archive, "zip", { extractDir });
  for (const archive of downloads) extract(await archive);
  const unpack = async (name) => extract(await download(name));
  const workspace = mirror(python.FS);
  python.registerJsModule("course", { gate, onNewStack, promised, unpack, ...workspace, ...more });
  python.pyimport("purgatory_lab.browser.setup").prepare();
  return { python, workspace };
}
