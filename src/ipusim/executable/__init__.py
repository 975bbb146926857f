"""A lowered graph as plain data: it can be saved, sent, run and inspected with no graph and no compiler."""
