"""The live page, in a real browser against a real server. A package shares one Chromium."""
