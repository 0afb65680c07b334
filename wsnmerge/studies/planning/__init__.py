"""Where to put gateways."""
