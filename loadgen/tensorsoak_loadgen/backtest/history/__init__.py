"""Makes an Incident from the user's own series: as they were, or with a failure laid over them."""
