"""Copies as the chip would do them: rows of exchange code, and copy vertices before and after them.

They are planned before anything has an address, since their code takes memory too. An address here is
`tile * TILE_STRIDE` plus an offset in a block, and so has the alignment that it will have.
"""
