"""Finding what is not sample: data bars, labels and padding.

All of them were drawn, not measured. So they are free of noise, their edges follow the rows and columns, and
bars and labels hold lettering. A sky or a black background lacks at least one of these.

Here a shade is an 8-bit grey level, a band is the strip along one side that is searched, the ground is the
background of a bar or label, ink is what differs from the ground, and a rule is the line of a scale bar.
"""
