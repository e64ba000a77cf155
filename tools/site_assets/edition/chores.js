// A worker that does one chore for the page. See chores.py.

import { startPython } from "./python.js";

const PACK = "/tmp/work.zip";

onmessage = async ({ data: { name, pack } }) => {
  try {
    const { python, workspace } = await startPython(["course.zip", "kernel.zip"]);
    await workspace.pull();
    if (pack) python.FS.writeFile(PACK, pack);
    const done = JSON.parse(python.pyimport("purgatory_lab.browser.chores").do(name));
    if (!done.error) await workspace.push();
    postMessage({ ...done, pack: name === "pack" && !done.error ? python.FS.readFile(PACK) : null });
  } catch (error) {
    postMessage({ error: error.message.trim().split("\n").at(-1) });
  }
};
