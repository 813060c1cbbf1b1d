"""Column indices of the sums that one pass over the points yields for each centre."""

OBJECTIVE = 0  # of the whole set of centres, kept with the first
MASS = 1  # of the pulls, which are weight * membership ** fuzziness
MEMBERS = 2  # the weight of the points to which this centre is nearest
MOMENTS = 3  # from here: pull * offset for each feature, then whatever else a variant needs
