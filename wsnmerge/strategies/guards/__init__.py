"""Guards limit what one node can do to a merged model."""
