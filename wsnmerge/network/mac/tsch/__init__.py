"""Time-slotted channel hopping (TSCH), the mode of IEEE 802.15.4 that 6TiSCH runs on."""
