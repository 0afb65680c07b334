"""RPL (RFC 6550): nodes find their own routes, from what they hear and from how their frames fare."""
