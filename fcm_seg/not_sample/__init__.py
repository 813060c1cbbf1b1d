"""Finding what is not sample: data bars, labels and padding.

All of them were drawn, not measured. So they are free of noise, their edges follow the rows and columns, and
bars and labels hold lettering. A sky or a black background lacks at least one of these.
"""
