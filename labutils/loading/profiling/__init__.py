"""The one profiler: from all the values of a source to the columns that fit them."""
