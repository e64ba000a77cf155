// JupyterLite takes this for Pyodide. The kernel is not ready until all of it is done, so a cell
// that is run early waits.

import { Checker } from "./checker.js";
import { startPython } from "./python.js";

export async function loadPyodide({ stdout, stderr }) {
  const checker = new Checker();
  const more = { check: (...job) => checker.check(...job) };
  const { python, workspace } = await startPython(["course.zip", "kernel.zip"], more, { stdout, stderr });
  checker.warmUp();
  await workspace.pull();
  try {
    // The kernel brings an empty `resource`, which prometheus_client asks for the size of a page.
    python.runPython("import pyodide_kernel, resource; resource.getpagesize = lambda: 4096");
    python.pyimport("purgatory_lab.browser.kernel").start();
  } catch (error) {
    // By now the kernel has taken standard error, and JupyterLite would show nothing.
    console.error(python.runPython("import sys, traceback; ''.join(traceback.format_exception(sys.last_exc))"));
    throw error;
  }
  return python;
}
