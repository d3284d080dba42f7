"""What a scenario does and expects: the model, its loader, and the built-in ones."""
