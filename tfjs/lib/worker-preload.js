// What a worker thread loads first. In a bundle, a path to index.js might be the program's own.
"use strict";

require("../index");
