"""One reader for each format, and the one test of which format a file has."""
