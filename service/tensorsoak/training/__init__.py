"""CartPole, the agent, and the paced thread that owns the runtime."""
