"""A backtest's result as text, as a page, and as files."""
