// Each gives "" for a figure that is missing.

const optional = (format) => (value) => (typeof value === "number" ? format(value) : "");
const shortNumber = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

function scaled(value, units) {
  const step = Math.min(units.length - 1, Math.max(0, Math.floor(Math.log10(Math.abs(value) || 1) / 3)));
  return `${Number((value / 1000 ** step).toPrecision(3))} ${units[step]}`;
}

export const count = optional((value) => value.toLocaleString("en"));
export const compact = optional((value) => shortNumber.format(value));
export const bytes = optional((value) => scaled(value, ["B", "kB", "MB", "GB"]));
export const nanoseconds = optional((value) => scaled(value, ["ns", "µs", "ms", "s"]));
export const seconds = optional((value) => nanoseconds(value * 1e9));
export const percent = optional((value) => `${(100 * value).toFixed(value > 0 && value < 0.1 ? 1 : 0)}%`);
export const times = optional((value) => `${value.toFixed(2)}×`);
export const moment = (text) => (text ? new Date(text).toLocaleString() : "");
export const place = (row) => (row.file ? `${row.file}:${row.line}` : "");
