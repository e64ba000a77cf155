// The workspace as it is stored: JupyterLite's own table of files, in IndexedDB. So the file
// browser, the editors and the course all see the same files.

const NAME = "Purgatory Lab"; // tools/edition.py tells JupyterLite the same
const TABLE = "files";

// Each message is a path that has changed, or "" for any of them.
export const changes = new BroadcastChannel(NAME);

const settled = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = request.oncomplete = () => resolve(request.result);
    request.onerror = request.onabort = () => reject(request.error);
  });

// All of it happens, or none. The database is not kept open, since JupyterLite adds tables to it.
async function inTransaction(mode, action) {
  const opening = indexedDB.open(NAME);
  opening.onupgradeneeded = () => opening.result.createObjectStore(TABLE);
  const database = await settled(opening);
  try {
    const transaction = database.transaction(TABLE, mode);
    const [result] = await Promise.all([action(transaction.objectStore(TABLE)), settled(transaction)]);
    return result;
  } finally {
    database.close();
  }
}

function bytesOf({ format, content }) {
  if (format === "base64") return Uint8Array.from(atob(content), (each) => each.charCodeAt(0));
  return new TextEncoder().encode(format === "json" ? `${JSON.stringify(content, null, 1)}\n` : content);
}

function contentOf(path, bytes) {
  if (!bytes) return { type: "directory", format: "json", mimetype: "application/json", content: [] };
  try {
    const text = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
    return path.endsWith(".ipynb")
      ? { type: "notebook", format: "json", mimetype: "application/json", content: JSON.parse(text) }
      : { type: "file", format: "text", mimetype: "text/plain", content: text };
  } catch {
    const content = btoa(Array.from(bytes, (each) => String.fromCharCode(each)).join(""));
    return { type: "file", format: "base64", mimetype: "application/octet-stream", content };
  }
}

// The files at those paths, or all of them, as { path, bytes, atMs }.
export async function read(paths) {
  const models = await inTransaction("readonly", (table) =>
    paths ? Promise.all(paths.map((path) => settled(table.get(path)))) : settled(table.getAll()),
  );
  return models
    .filter((model) => model && model.type !== "directory")
    .map((model) => ({ path: model.path, bytes: bytesOf(model), atMs: Date.parse(model.last_modified) }));
}

export async function write(files, removed = []) {
  const folders = files.flatMap(({ path }) => [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index)));
  await inTransaction("readwrite", (table) => {
    for (const { path, bytes, atMs } of [...[...new Set(folders)].map((path) => ({ path })), ...files]) {
      const at = new Date(atMs ?? Date.now()).toISOString();
      const about = { path, name: path.split("/").at(-1), size: bytes?.length ?? 0, writable: true };
      table.put({ ...about, created: at, last_modified: at, ...contentOf(path, bytes) }, path);
    }
    for (const path of removed) table.delete(path);
  });
  for (const path of [...files.map((file) => file.path), ...removed]) changes.postMessage(path);
}
