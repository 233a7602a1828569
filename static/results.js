// The links to a study: the operator's, to Results, and the one for a crowd.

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

// What the crowd's link holds. A platform may put the participant's id before the # or after it.
segue.invitation = () => {
  const given = new URLSearchParams(`${location.search}&${location.hash.slice(1).replaceAll("?", "&")}`);
  if (!/^#study=/.test(location.hash)) return null;
  const isId = ([name, value]) => /^(prolific_pid|worker_?id|participant(_?id)?)$/i.test(name) && /^[^{}]+$/.test(value);
  return { link: given.getAll("study").at(-1), participant: [...given].findLast(isId)?.[1].trim() ?? "" };
};

segue.followStudyLink = () => {
  if (!segue.invitation()) return;
  document.querySelector('[role="tab"][data-tab-id="rate"]').click();
  // A participant has no use for the other tabs, and the chat would show them the systems.
  for (const part of document.querySelectorAll(".tab-wrapper, .masthead p")) part.style.display = "none";
};

// A link that is pasted into the open page does not load it again.
addEventListener("hashchange", () => /^#(results|study)=/.test(location.hash) && location.reload());
