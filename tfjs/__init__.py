"""The npm package for a real tfjs-node process. This folder is what `node --require` loads."""
