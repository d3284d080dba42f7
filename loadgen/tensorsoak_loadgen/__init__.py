"""Acts on a target. Imports run from soak and backtest, to target, to scenario."""
