"""The part of the lab that needs torch."""
