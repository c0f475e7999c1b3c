// Hands a click on a finding's Apply button to Streamlit's hidden button for the same fix. A fix that a slider's preview
// showed has none until the rerun arrives.
window.nodehourApplies ??= (() => {
  const AT_MOST_MS = 5000,
    POLL_MS = 30;

  async function onClick(event) {
    const fix = event.target.closest?.(".nh-apply")?.dataset.fix;
    for (let waited = 0; fix && AT_MOST_MS > waited; waited += POLL_MS) {
      const hidden = document.querySelector(`.st-key-apply-${fix} button`);
      if (hidden) return hidden.click();
      await new Promise((resume) => setTimeout(resume, POLL_MS));
    }
  }

  addEventListener("click", onClick);
  return true;
})();
