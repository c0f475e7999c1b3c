// Sets `window.awaitsRerun` from the moment that the tab asks for a rerun until it has drawn it. Streamlit's own mark
// comes only with the server's first reply, so a page looks still while an edit is on its way.
(() => {
  const RERUN = 11; // in Streamlit's BackMsg
  const BEGUN = 4, FINISHED = 6, CUT_SHORT = 2; // in its ForwardMsg
  const IGNORED_AFTER_MS = 5000; // the server says nothing to a fragment that has gone
  let asked = 0, begun = 0;

  // The field that a message carries, past its hash and metadata, with its value if it is a number.
  function fieldOf(bytes) {
    let at = 0;
    const varint = () => {
      let value = 0, shift = 0;
      do value |= (bytes[at] & 127) << (7 * shift++);
      while (bytes[at++] & 128);
      return value;
    };
    for (;;) {
      const field = varint() >> 3, value = varint();
      if (field > 2 || at >= bytes.length) return [field, value];
      at += value;
    }
  }

  function answered(request) {
    if (request === asked) window.awaitsRerun = false;
  }

  function hear({ data }) {
    const [field, value] = fieldOf(new Uint8Array(data)), request = begun;
    if (field === BEGUN) begun = asked;
    if (field === FINISHED && value !== CUT_SHORT) setTimeout(() => requestAnimationFrame(() => answered(request)), 20);
  }

  const send = WebSocket.prototype.send;
  WebSocket.prototype.send = function (message) {
    if (fieldOf(message)[0] === RERUN) {
      const request = ++asked;
      window.awaitsRerun = true;
      this.addEventListener("message", hear);
      setTimeout(() => answered(request), IGNORED_AFTER_MS);
    }
    send.call(this, message);
  };
})();
