"""Series and recordings: what a source makes and the verdict reads, and their storage."""
