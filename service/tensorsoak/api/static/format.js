// Numbers as people read them.

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const SHORT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const ROUGH = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const YEAR = 365.25 * 86400;
// From which number a unit is used, its name, and its size if that is another number.
const BYTE_UNITS = [
  [1000 * 2 ** 30, "TiB", 2 ** 40],
  [1000 * 2 ** 20, "GiB", 2 ** 30],
  [1000 * 2 ** 10, "MiB", 2 ** 20],
  [2 ** 10, "KiB"],
];
const TIME_UNITS = [
  [1e6 * YEAR, "million years"],
  [2 * YEAR, "years", YEAR],
  [3 * 86400, "days", 86400],
  [3600, "h"],
  [60, "min"],
];

export const whole = (number) => WHOLE.format(number);
export const short = (number) => SHORT.format(number);
export const bytes = (number) => inUnits(number, BYTE_UNITS) ?? `${whole(number)} B`;
export const duration = (seconds) => inUnits(seconds, TIME_UNITS) ?? `${+seconds.toFixed(1)} s`;
export const clock = (time) => new Date(time * 1000).toLocaleTimeString("en-GB");

function inUnits(number, units) {
  for (const [from, name, size = from] of units) {
    if (number >= from) return `${ROUGH.format(number / size)} ${name}`;
  }
  return null;
}
