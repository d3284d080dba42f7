"""What a leak, a crash and a restart do to the series that Kubernetes exports."""
