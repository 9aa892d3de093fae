"""Reads lists of people. Changes nothing."""
