"""Telling the code that measures from the code that is measured."""
