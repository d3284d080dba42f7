"""Records real processes: runs.csv lists the runs, and programs/ holds what they execute."""
