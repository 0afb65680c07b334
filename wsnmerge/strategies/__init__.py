"""What a node sends and how a collector combines it. It knows no radio and no clock."""
