// Swagger UI has a dark theme, which it takes from this class.
const chosen = document.documentElement.dataset.theme;
const dark = chosen === "auto" ? matchMedia("(prefers-color-scheme: dark)").matches : chosen === "dark";
document.documentElement.classList.toggle("dark-mode", dark);
