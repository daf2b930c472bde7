"""Stage 2: decide what each column or variable is for, on evidence."""
