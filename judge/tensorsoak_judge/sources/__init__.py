"""Each source makes a recording of all that it saw. None calls the verdict."""
