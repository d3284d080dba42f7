"use strict";

const { STATUS_CODES } = require("node:http");

/** A refused request. It leaves as an RFC 9457 problem document. */
class Problem extends Error {
  /**
   * @param {number} status
   * @param {string} detail
   * @param {Record<string, string>} [headers]
   */
  constructor(status, detail, headers) {
    super(detail);
    this.status = status;
    this.headers = headers;
  }

  /** @param {Error} error */
  static answer(error) {
    const { status, message, headers } =
      error instanceof Problem ? error : new Problem(500, `an unexpected error: ${error.message}`);
    const document = { type: "about:blank", title: STATUS_CODES[status], status, detail: message };
    return { status, type: "application/problem+json", body: JSON.stringify(document), headers };
  }
}

module.exports = { Problem };
