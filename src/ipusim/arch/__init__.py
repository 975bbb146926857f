"""Constants of the Colossus Mk2 chip."""
