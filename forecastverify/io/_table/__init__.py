"""Stage 1: a table of cells as they were written, which reads them as numbers, dates or labels."""
