"""Machine IR: its model, how it is built, and its basic analyses."""
