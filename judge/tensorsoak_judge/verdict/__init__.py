"""The blind verdict: does a series leak, and what kind of failure do several show?"""
