"""Ting and Low's theory combination, and the two classifiers that they used."""
