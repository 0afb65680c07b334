"""What every kind of space rests on: attributes, coordinates and footprints."""
