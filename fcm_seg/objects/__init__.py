"""Objects in a mask or a volume: finding, splitting and measuring them. Arrays in, arrays out."""
