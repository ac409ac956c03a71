// Numbers and words, as the command line writes them. Gains come from maze ready-made.

/**
 * Rounds the fraction to `digits` significant digits. The whole part is never rounded.
 * @param {number | null | undefined} value
 */
export function number(value, digits = 7) {
  if (value === null || value === undefined || !Number.isFinite(value)) return "–";
  const size = Math.abs(value);
  const rounded = Number(value.toPrecision(digits));
  if (size !== 0 && (size < 1e-5 || size >= 1e15)) return rounded.toExponential();
  return size >= 10 ** digits || size >= 1e5 ? Math.round(value).toLocaleString("en") : String(rounded);
}

/** @param {number} share */
export const percent = (share) => `${number(share * 100, Math.abs(share) < 0.01 ? 2 : 3)}%`;

/** @param {number} seconds */
export function duration(seconds) {
  const whole = Math.round(seconds);
  const pad = (/** @type {number} */ part) => String(part).padStart(2, "0");
  if (whole < 60) return `${whole < 10 ? number(seconds, 2) : whole}s`;
  if (whole < 3600) return `${Math.floor(whole / 60)}m ${pad(whole % 60)}s`;
  return `${Math.floor(whole / 3600)}h ${pad(Math.floor((whole % 3600) / 60))}m`;
}

/**
 * A time of day, with its date unless that is today's.
 * @param {number} millis
 */
export function moment(millis) {
  const date = new Date(millis);
  const isToday = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], {
    ...(!isToday && { month: "short", day: "numeric" }),
    hour: "2-digit",
    minute: "2-digit",
  });
}

/** @param {number} amount */
export const whole = (amount) => amount.toLocaleString("en");

/**
 * @param {number} amount
 * @param {string} noun
 */
export const count = (amount, noun) => `${whole(amount)} ${noun}${amount === 1 ? "" : "s"}`;

/** @param {number} usd */
export const dollars = (usd) => `$${usd >= 0.1 ? usd.toFixed(2) : number(usd, 2)}`;

/**
 * @param {string} text
 * @param {number} limit
 */
export function clip(text, limit) {
  const characters = [...text];
  return characters.length > limit
    ? `${characters
        .slice(0, limit - 1)
        .join("")
        .trimEnd()}…`
    : text;
}

/** @param {string} commit */
export const shortCommit = (commit) => commit.slice(0, 12);
