"""What every layer needs: errors, units, files, HTTP, redaction, signals and progress."""
