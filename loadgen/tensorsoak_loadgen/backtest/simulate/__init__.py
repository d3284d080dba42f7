"""Makes an Incident from a short real run, projected to true scale on a typical cluster."""
