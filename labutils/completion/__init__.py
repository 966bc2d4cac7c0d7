"""What may be typed next in a T-SQL script, from its tokens and the catalog. It runs nothing."""
