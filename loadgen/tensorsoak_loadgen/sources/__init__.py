"""Where series come from: a CSV file, a metrics page, Prometheus, a process."""
