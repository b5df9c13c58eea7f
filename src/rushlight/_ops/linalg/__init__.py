"""Linear algebra. Leading dimensions are batches of matrices throughout."""
