// The operator's link. Its secret leaves the address bar, which may be copied to raters, and is
// kept by this one tab.
segue.resultsSecret = () => sessionStorage.getItem("segue-results") ?? "";

segue.followResultsLink = () => {
  const secret = new URLSearchParams(location.hash.slice(1)).get("results");
  if (!secret) return;
  sessionStorage.setItem("segue-results", secret);
  history.replaceState(null, "", location.pathname + location.search);
  document.querySelector('[role="tab"][data-tab-id="results"]').click();
};

// A link that is pasted into the open page does not load it again.
addEventListener("hashchange", () => location.hash.startsWith("#results=") && location.reload());
