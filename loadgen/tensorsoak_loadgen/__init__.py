"""Acts on a target: scenarios, their runner and the alert drill."""
