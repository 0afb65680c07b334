"""`cells`: merging in whole numbers. firmware/c/cells does the same steps, and gives the same bytes."""
