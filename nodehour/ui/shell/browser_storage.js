// Carries out one request on this browser's IndexedDB, which has room for a reseller's files, and replies to it.
const DATABASE = "nodehour";
const STORE = "entries";

function open() {
  return new Promise((resolve, reject) => {
    const opening = indexedDB.open(DATABASE, 1);
    opening.onupgradeneeded = () => opening.result.createObjectStore(STORE);
    opening.onsuccess = () => resolve(opening.result);
    opening.onerror = () => reject(opening.error);
  });
}

// Each in a transaction of its own, so that an upload too large to keep does not take the prices with it.
function transact(database, mode, act) {
  return new Promise((resolve, reject) => {
    const transaction = database.transaction(STORE, mode);
    const request = act(transaction.objectStore(STORE));
    transaction.oncomplete = () => resolve(request.result);
    transaction.onabort = () => reject(transaction.error);
  });
}

async function carryOut({ read, write, clear }) {
  const found = {},
    refused = {};
  let database;
  try {
    database = await open();
    if (clear) await transact(database, "readwrite", (store) => store.clear());
    for (const key of read) {
      const entry = await transact(database, "readonly", (store) => store.get(key));
      if (entry !== undefined) found[key] = String(entry);
    }
    for (const [key, entry] of Object.entries(write))
      await transact(database, "readwrite", (store) => store.put(entry, key)).catch((error) => {
        refused[key] = error?.name === "QuotaExceededError" ? "full" : "blocked";
      });
    return { found, refused };
  } catch {
    return { blocked: true };
  } finally {
    database?.close();
  }
}

export default function ({ data, setStateValue }) {
  const before = location.search;
  carryOut(data).then((reply) => {
    // The server writes the same address once it has the reply, but a reload may not wait for that.
    if (data.query !== null && location.search === before) history.replaceState(history.state, "", `?${data.query}`);
    setStateValue("reply", reply);
  });
}
