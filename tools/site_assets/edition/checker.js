// Has answers checked in a worker, and ends that worker if it runs away. See checking.py.

const LOOK_MS = 100; // looks are counted, not timed, so a laptop that sleeps gets the same verdict
const SLOWER = 3; // than the desktop that the limits were set for

export class Checker {
  worker = null;
  queue = Promise.resolve();

  warmUp() {
    this.worker ??= new Worker(new URL("./checking.js", import.meta.url), { type: "module" });
  }

  // Gives JSON: all that the worker reported, where it last was, and why it was stopped, if it was.
  check(...job) {
    return (this.queue = this.queue.then(() => this.supervise(...job)));
  }

  supervise(module, name, file, files, mostBytes, mostS) {
    const { promise, resolve } = Promise.withResolvers();
    const state = {};
    let [stacks, quietS, spentS] = ["", 0, 0];
    const finish = (stoppedFor = "") => {
      clearInterval(looking);
      if (!state.verdict) {
        this.worker.terminate();
        this.worker = null;
      }
      resolve(JSON.stringify({ state, stacks, stoppedFor }));
    };
    const looking = setInterval(() => {
      if (!state.scenario) return;
      [quietS, spentS] = [quietS, spentS].map((seconds) => seconds + LOOK_MS / 1000 / SLOWER);
      if (quietS > state.limit_s) finish("silence");
      else if (spentS > mostS) finish("time");
    }, LOOK_MS);
    this.warmUp();
    this.worker.onerror = () => finish(void (state.mishap = "its worker could not be loaded."));
    this.worker.onmessage = ({ data }) => {
      if (data.report) [quietS, stacks] = [0, ""];
      Object.assign(state, JSON.parse(data.report ?? "{}"));
      stacks = data.stacks ?? stacks;
      if (data.bytes > mostBytes) finish("memory");
      else if (state.verdict || state.mishap || data.hasCrashed) finish();
    };
    this.worker.postMessage([module, name, file, files]);
    return promise;
  }
}
