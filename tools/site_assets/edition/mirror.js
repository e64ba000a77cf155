// Keeps Python's own copy of the workspace in step with the stored one.

import * as store from "./store.js";

const ROOT = "/workspace";

export function mirror(FS) {
  const known = new Map(); // each file's time and size, as it was last pulled or pushed
  const stale = new Set([""]);
  const stampOf = ({ mtime, size }) => `${+mtime} ${size}`;
  store.changes.onmessage = ({ data }) => stale.add(data);
  FS.mkdirTree(ROOT);

  function* walk(folder) {
    for (const name of FS.readdir(`${ROOT}/${folder}`)) {
      if ([".", "..", "__pycache__"].includes(name)) continue;
      const status = FS.stat(`${ROOT}/${folder}${name}`);
      if (FS.isDir(status.mode)) yield* walk(`${folder}${name}/`);
      else yield [folder + name, status];
    }
  }

  // Returns the paths that it has brought in.
  async function pull() {
    if (!stale.size) return [];
    const paths = stale.has("") ? null : [...stale];
    stale.clear();
    const files = await store.read(paths);
    const found = new Set(files.map(({ path }) => path));
    for (const path of paths ?? [...known.keys()]) {
      if (!found.has(path) && known.delete(path)) FS.unlink(`${ROOT}/${path}`);
    }
    for (const { path, bytes, atMs } of files) {
      const place = `${ROOT}/${path}`;
      FS.mkdirTree(place.slice(0, place.lastIndexOf("/")));
      FS.writeFile(place, bytes);
      FS.utime(place, atMs, atMs);
      known.set(path, stampOf(FS.stat(place)));
    }
    return [...found];
  }

  async function push() {
    const present = new Map(walk(""));
    const changed = [...present].filter(([path, status]) => known.get(path) !== stampOf(status));
    const removed = [...known.keys()].filter((path) => !present.has(path));
    if (!changed.length && !removed.length) return;
    const fileOf = ([path, { mtime }]) => ({ path, bytes: FS.readFile(`${ROOT}/${path}`), atMs: +mtime });
    await store.write(changed.map(fileOf), removed);
    for (const [path, status] of changed) known.set(path, stampOf(status));
    for (const path of removed) known.delete(path);
  }

  return { pull, push };
}
