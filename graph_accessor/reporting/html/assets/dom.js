// Create and find DOM elements. Strings are always inserted as text nodes, so a label from the
// user's files cannot become markup.

/** @typedef {Record<string, string | number>} Attributes */

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";
/** The time that a browser gets to start a download before its object URL is revoked. */
const DOWNLOAD_URL_LIFETIME_MS = 60_000;

/**
 * Set `attributes` on `element`, append `children`, and return it.
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
function initializeElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Attributes} attributes
 * @param {...(Node | string)} children
 */
export function createElement(tag, attributes = {}, ...children) {
  return initializeElement(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} K
 * @param {K} tag
 * @param {Attributes} attributes
 * @param {...(Node | string)} children
 */
export function createSvgElement(tag, attributes = {}, ...children) {
  return initializeElement(document.createElementNS(SVG_NAMESPACE, tag), attributes, children);
}

/**
 * Return the first HTML element within `root` that matches `selector`. Throw if there is none.
 * @param {string} selector
 * @param {ParentNode} root
 * @returns {HTMLElement}
 */
export function getElement(selector, root = document) {
  const element = root.querySelector(selector);
  if (!(element instanceof HTMLElement)) throw new Error(`no HTML element matches ${selector}`);
  return element;
}

/**
 * @param {string} label
 * @param {() => void} onClick
 * @param {Attributes} attributes
 */
export function createButton(label, onClick, attributes = {}) {
  const button = createElement("button", { type: "button", ...attributes }, label);
  button.addEventListener("click", onClick);
  return button;
}

/**
 * Create a labeled drop-down list, which passes the index of the selected option to `onChange`.
 * @param {string} label
 * @param {string[]} options
 * @param {(index: number) => void} onChange
 */
export function createDropdown(label, options, onChange) {
  const optionElements = options.map((text) => createElement("option", {}, text));
  const select = createElement("select", { "aria-label": label }, ...optionElements);
  select.addEventListener("change", () => onChange(select.selectedIndex));
  return createElement("label", {}, createElement("span", {}, label), select);
}

/**
 * Create a button that downloads a file, such as "wrong-edges.csv" for the title "Wrong edges".
 * The callbacks run on each click, so the file reflects the current state of the page.
 * @param {string} label
 * @param {string} extension
 * @param {() => string} getTitle
 * @param {() => BlobPart} getContent
 */
export function createDownloadButton(label, extension, getTitle, getContent) {
  return createButton(label, () => {
    const blob = new Blob([getContent()], { type: "application/octet-stream" });
    const url = URL.createObjectURL(blob);
    const title = getTitle().toLowerCase();
    const stem = title.match(/[\p{L}\p{N}]+/gu)?.join("-") ?? "figure";
    createElement("a", { href: url, download: `${stem}.${extension}` }).click();
    setTimeout(() => URL.revokeObjectURL(url), DOWNLOAD_URL_LIFETIME_MS);
  });
}

/**
 * Format `count` with thousands separators, such as "2,000".
 * @param {number} count
 */
export function formatInteger(count) {
  return count.toLocaleString("en");
}
