// Fetching a page in the background, and showing parts of it.

export async function fetchPage(url, options) {
  const response = await fetch(url, options);
  if (response.redirected) location.assign(response.url); // signed out meanwhile
  if (!response.ok) throw new Error(`control answered ${response.status}`, { cause: response.status });
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

export function replaceFrom(page, id) {
  const [old, fresh] = [document.getElementById(id), page.getElementById(id)];
  if (old && fresh) old.replaceWith(fresh);
}
