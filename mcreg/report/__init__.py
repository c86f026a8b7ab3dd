"""Results put into tables and words."""
