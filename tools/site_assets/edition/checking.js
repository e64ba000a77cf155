// The worker that checker.js supervises.

import { startPython } from "./python.js";

let python;

async function start() {
  const report = (news) => postMessage({ report: news });
  const where = (stacks) => postMessage({ stacks, bytes: python._module.HEAP8.length });
  ({ python } = await startPython(["course.zip"], { report, where }));
  const checking = python.pyimport("purgatory_lab.browser.checking");
  checking.start();
  return checking;
}

const ready = start();

onmessage = async ({ data }) => {
  try {
    const checking = await ready;
    await checking.check.callPromising(...data);
    checking.start_afresh();
  } catch (error) {
    postMessage({ stacks: `Fatal Python error: ${error.message.trim().split("\n").at(-1)}`, hasCrashed: true });
  }
};
