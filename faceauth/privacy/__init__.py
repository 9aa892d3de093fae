"""The law as plain functions of records and a time."""
