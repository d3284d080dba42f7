// Numbers that people type, and counts that they read.

const GROUPED = /^[1-9]\d{0,2}([,_\s]\d{3})+(?![\d,_\s])/;
const DECIMAL = /^(?=\.?\d)(\d*)\.?(\d*)(?:e([+-]?\d{1,3}))?$/i;
const HEX = /^0x[\da-f]+$/i;

/**
 * The JSON for a typed number, with every digit, or null if the text is not one.
 * @param {string} text
 * @param {number} [idBits] Reads hex of this width as two's complement, as the forensics show IDs.
 */
export function numberAsJson(text, idBits) {
  const signed = text.trim().replace("−", "-");
  const sign = signed.startsWith("-") ? "-" : "";
  const unsigned = signed.replace(/^[+-]/, "");
  if (HEX.test(unsigned)) {
    const value = BigInt(unsigned);
    const isId = idBits && !sign && value === BigInt.asUintN(idBits, value);
    return `${sign}${isId ? BigInt.asIntN(idBits, value) : value}`;
  }
  // Only separators of thousands go: a decimal comma must not turn 1,5 into 15.
  const parts = DECIMAL.exec(unsigned.replace(GROUPED, (digits) => digits.replace(/\D/g, "")));
  if (!parts) return null;
  const [, integer, fraction, exponent = "0"] = parts;
  const digits = BigInt(integer + fraction);
  const shift = Number(exponent) - fraction.length;
  const power = 10n ** BigInt(Math.abs(shift));
  // A whole number goes without a point or an exponent, which a field of IDs would refuse.
  if (shift >= 0) return `${sign}${digits * power}`;
  return digits % power ? `${sign}${digits}e${shift}` : `${sign}${digits / power}`;
}

/**
 * "1 tensor", "2,048 tensors".
 * @param {number} number
 * @param {string} noun
 */
export function counted(number, noun) {
  const count = Math.round(number);
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
