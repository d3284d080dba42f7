"""What a soak stores in --out, and how a later runner resumes from it."""
