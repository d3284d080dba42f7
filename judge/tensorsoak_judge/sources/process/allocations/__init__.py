"""`--where`: traces the live allocations of a command's Python and Node processes.

python/ and node/ hold the tracers, which are loaded into the program. Each connects to the
collector's socket, and sends lines of JSON: a greeting, and then one snapshot after another.
"""
