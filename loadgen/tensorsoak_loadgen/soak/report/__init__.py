"""A soak's results as terminal text, pages and JUnit."""
