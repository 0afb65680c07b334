"""LoRaWAN class A: nodes send when they like, to whichever gateways hear them."""
