// Runs before the page is drawn, so that a chosen theme never flashes the other one.
document.documentElement.classList.add("script");
// Django's admin keeps its theme under the same key, as "light", "dark" or "auto".
document.documentElement.dataset.theme = localStorage.getItem("theme") || "auto";
