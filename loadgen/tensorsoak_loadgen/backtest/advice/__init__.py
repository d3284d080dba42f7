"""Why an alert missed, and a nearby rule that would not have."""
