"""Importers read what was recorded elsewhere. All guessing is here."""
