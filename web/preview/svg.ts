/** A browser draws an SVG on the page's own thread, and each `<use>` copies what it names, with the copies in that. */
const ELEMENTS_MAX_COUNT = 200_000;
const SVG_MAX_BYTES = 8 * 1024 * 1024;

export function isTooIntricate(svg: Uint8Array): boolean {
  if (svg.length > SVG_MAX_BYTES) return true;
  const picture = new DOMParser().parseFromString(new TextDecoder().decode(svg), "image/svg+xml");
  const waiting: Element[] = [picture.documentElement];
  for (const element of waiting) {
    for (let child = element.firstElementChild; child; child = child.nextElementSibling) waiting.push(child);
    const href = element.getAttribute("href") ?? element.getAttributeNS("http://www.w3.org/1999/xlink", "href");
    const copied = element.localName === "use" && href && picture.getElementById(href.trim().slice(1));
    if (copied) waiting.push(copied);
    if (waiting.length > ELEMENTS_MAX_COUNT) return true;
  }
  return false;
}
