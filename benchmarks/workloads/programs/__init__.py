"""The recorded programs, one for each runtime. Each takes these arguments:

    WORKLOAD LEAKS SEED CACHE_ENTRIES ENTRY_BYTES TTL_SECONDS

It reads ticks from stdin, and exits when stdin closes. A tick is a line of three numbers: the
requests to serve, the bytes to send down the faulty path, and the bytes that a job now holds. Both
modes allocate the faulty path's bytes, and only LEAKS=1 keeps them. The program answers each tick
with a line: the bytes that it has leaked so far and, on the JVM, its used heap.
"""
