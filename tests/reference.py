"""The measures by brute force from their definitions. Nothing here is shared with the library."""

import itertools
from fractions import Fraction

import numpy as np
from scipy import special, stats


def signs(values):
    values = np.asarray(values)
    return (values[:, None] > values).astype(np.int8) - (values[:, None] < values)


def pair_counts(x, y):
    """Concordant, discordant, tied in x only, tied in y only, tied in both."""
    sx, sy = signs(x), signs(y)
    kinds = [sx * sy > 0, sx * sy < 0, (sx == 0) & (sy != 0), (sx != 0) & (sy == 0)]
    both = np.count_nonzero((sx == 0) & (sy == 0)) - len(sx)
    return (*(np.count_nonzero(kind) // 2 for kind in kinds), both // 2)


def pk(x, y):
    concordant, discordant, tied, _, _ = pair_counts(x, y)
    pairs = concordant + discordant + tied
    return (concordant + tied / 2) / pairs if pairs else np.nan


def pk_asymptotic_ses(x, y):
    """Goodman and Kruskal's, and Brown and Benedetti's."""
    s, w = (signs(x) * signs(y)).sum(axis=1), abs(signs(y)).sum(axis=1)
    se1 = np.sqrt(np.sum((s - s.sum() / w.sum() * w) ** 2)) / w.sum()
    return se1, np.sqrt(np.sum((s - s.mean()) ** 2)) / w.sum()


def bsa(x, y, levels=None, ties="half"):
    """Wei's Equation 4."""
    x, y = np.asarray(x), np.asarray(y)
    groups = [x[y == level] for level in (np.unique(y) if levels is None else levels)]
    if len(groups) < 2 or not all(map(len, groups)):
        return np.nan
    total = 0
    for (low, lower), (high, higher) in itertools.combinations(enumerate(groups), 2):
        tied = np.mean(higher[:, None] == lower) / 2 if ties == "half" else 0
        total += (high - low) * (np.mean(higher[:, None] > lower) + tied)
    return 2 * total / ((len(groups) ** 3 - len(groups)) / 6) - 1


def peng(x, y):
    """Peng's estimator: every way to take one row from each level. It assumes no ties."""
    groups = [x[y == level] for level in np.unique(y)]
    errors = [
        sum(
            (level - sum(value >= other for other in pick)) ** 2
            for level, value in enumerate(pick, 1)
        )
        for pick in itertools.product(*groups)
    ]
    return 1 - np.mean(errors) / ((len(groups) ** 3 - len(groups)) / 6)


def measure(name, y, ties="half"):
    """The measure as a function of two columns, with the levels of `y` held fixed."""
    levels = np.unique(y)
    return pk if name == "pk" else lambda x, y: bsa(x, y, levels, ties)


def kappa(only_first, only_second, both):
    reports = np.sum(only_first) + np.sum(only_second) + 2 * np.sum(both)
    return 2 * np.sum(both) / reports if reports else np.nan


def jackknife(statistic, columns, units=None):
    """Literal deletion of each unit. Returns the pseudovalues and the standard error."""
    columns = [np.asarray(column) for column in columns]
    units = np.arange(len(columns[0])) if units is None else np.asarray(units)
    deleted = np.array(
        [statistic(*(c[units != unit] for c in columns)) for unit in np.unique(units)]
    )
    count = len(deleted)
    se = np.sqrt((count - 1) / count * np.sum((deleted - deleted.mean()) ** 2))
    return count * statistic(*columns) - (count - 1) * deleted, se


def satterthwaite(name, y, units=None):
    y, clustered = np.asarray(y), units is not None
    units = np.arange(len(y)) if units is None else np.asarray(units)
    levels, sizes = np.unique(y, return_counts=True)
    variances = [
        Fraction(size * (len(y) - size) ** 2)
        if name == "pk"
        else Fraction(sum(abs(at - other) for other in range(len(levels))) ** 2, size)
        for at, size in enumerate(sizes.tolist())
    ]
    holders = [len(set(units[y == level])) for level in levels]
    df = sum(variances) ** 2 // sum(
        v**2 / max(k - 1, 1) for v, k in zip(variances, holders, strict=True)
    )
    if clustered:
        stakes = [sum(row_stakes(name, y)[units == unit]) for unit in set(units)]
        df = min(df, sum(stakes) ** 2 // sum(stake**2 for stake in stakes) - 1)
    return max(1, min(df, len(set(units)) - 1))


def row_stakes(name, y):
    """The weight of the comparable pairs that each row takes part in, as fractions."""
    _, at, sizes = np.unique(y, return_inverse=True, return_counts=True)
    if name == "pk":
        return np.array([Fraction(int(len(y) - sizes[level])) for level in at])
    return np.array(
        [Fraction(int(abs(level - np.arange(len(sizes))).sum()), int(sizes[level])) for level in at]
    )


def typical_share(stakes, units=None, total=2):
    """R from each row's stake, or with `units` T."""
    if units is not None:
        stakes = [sum(stakes[units == unit]) for unit in set(units)]
    shares = total * np.array(stakes, float) / float(sum(stakes))
    return np.sum(shares**3) / np.sum(shares**2)


def step_shares(name, y, units=None):
    """U and W."""
    row = typical_share(row_stakes(name, y))
    if units is None:
        return row, row
    cluster, held = (
        typical_share(row_stakes(name, y), units),
        [set(y[units == unit]) for unit in set(units)],
    )
    confined = min(np.mean([len(own) == 1 for own in held if level in own]) for level in set(y))
    return max(row, confined * cluster), max(row, confined * cluster, cluster / 6)


def tie_share(x):
    return np.mean(signs(x) == 0)


def skew_step(pseudovalues):
    influences = (pseudovalues - pseudovalues.mean()) / (len(pseudovalues) - 1)
    return np.sum(influences**3) / np.sum(influences**2) if np.ptp(influences) > 1e-12 else 0


def logit_limits(e, s, df):
    margin = stats.t.ppf(0.975, df) * s / (e * (1 - e)) if s else 0
    return special.expit(special.logit(e) + np.array([-margin, margin]))


def guarded_limits(e, s, df, u, w, b):
    """The default 95% limits on [0, 1], as docs/methods.md has them."""
    low, high = logit_limits(e, s, df)
    down = max(w * (e - 0.5), u * min(e, 1 - e), -b)
    up = max(w * (0.5 - e), u * min(e, 1 - e), b)
    return np.clip([min(low, e - np.log(20) * down), max(high, e + np.log(20) * up)], 0, 1)


def rows_of(table):
    """The columns x and y of a table with the outcome down."""
    table = np.asarray(table)
    y, x = np.indices(table.shape).reshape(2, -1).repeat(table.ravel(), axis=1)
    return x, y


def exact_table_pk(table):
    """P_K, se, se1 and se0 of a table with the outcome down, in rational arithmetic."""
    cells = {place: int(count) for place, count in np.ndenumerate(table) if count}

    def shares(cells):
        return {
            (y, x): (
                sum(n * int(np.sign(x - u) * np.sign(y - v)) for (v, u), n in cells.items()),
                sum(n for (v, _), n in cells.items() if v != y),
            )
            for y, x in cells
        }

    def totals(cells):
        return [sum(cells[cell] * own[at] for cell, own in shares(cells).items()) for at in (0, 1)]

    def spread(values):
        mean = Fraction(sum(cells[cell] * value for cell, value in values.items()), rows)
        return sum(cells[cell] * (value - mean) ** 2 for cell, value in values.items())

    rows, (net, pairs) = sum(cells.values()), totals(cells)
    deleted = {cell: Fraction(*totals(cells | {cell: n - 1})) / 2 for cell, n in cells.items()}
    residuals = {cell: s - Fraction(net, pairs) * w for cell, (s, w) in shares(cells).items()}
    return (
        float(Fraction(pairs + net, 2 * pairs)),
        float(Fraction(rows - 1, rows) * spread(deleted)) ** 0.5,
        float(spread(residuals) / pairs**2) ** 0.5,
        float(spread({cell: s for cell, (s, _) in shares(cells).items()}) / pairs**2) ** 0.5,
    )


def by_counting(name, x, y, ties="half"):
    """The estimate and each row's pseudovalue by binary search within each level.

    For inputs too long for all pairs; `test_definitions` holds it to the definitions.
    """
    levels, y = np.unique(y, return_inverse=True)
    sizes, rows = np.bincount(y), len(y)
    shares = np.zeros(rows)
    for level, size in enumerate(sizes):
        group = np.sort(x[y == level])
        below, above = np.searchsorted(group, x), size - np.searchsorted(group, x, "right")
        if name == "pk":
            shares += np.sign(y - level) * (below - above)
        else:
            tied = abs(y - level) * (size - below - above) * (ties == "strict")
            shares += ((y - level) * (below - above) - tied) / size
    if name == "pk":
        partners = rows - sizes[y]
        estimate = (1 + shares.sum() / partners.sum()) / 2
        change = ((2 * estimate - 1) * partners - shares) / (partners.sum() - 2 * partners)
    else:
        means = np.array([shares[y == level].mean() for level in range(len(levels))])
        perfect = (len(levels) ** 3 - len(levels)) / 6
        estimate, change = means.sum() / 2 / perfect, (means[y] - shares) / (sizes[y] - 1) / perfect
    return estimate, estimate - (rows - 1) * change


def guarded_pvalue(first, second, se, b, df, null):
    """That of a difference on [0, 1]. A result is its e, se, U, W and share of ties."""
    gap, ratio = first[0] - second[0] - null, se**2 / (first[1] ** 2 + second[1] ** 2)
    step = growth = 0
    for (e, s, u, w, ties), sign in ((first, np.sign(gap)), (second, -np.sign(gap))):
        step = max(step, min(ratio, 1) * w * sign * (e - 0.5), u * ties / 2)
        growth += sign * s**2 * (e - 0.5) / (e * (1 - e))
    d = first[0] - second[0]
    outward = 1.5 * b * np.clip(d / se, -1, 1) if d * gap < 0 else 0
    statistic = abs(gap) / np.sqrt(se**2 + max(ratio * growth, outward, 0) * abs(gap))
    return max(2 * stats.t.sf(statistic, df), np.exp(-abs(gap) / step))


def weighted_pairs(x, y, weights, strata):
    """The weights of the five kinds of pairs inside strata."""
    sx, sy = signs(x), signs(y)
    weight = np.triu(np.outer(weights, weights) * (signs(strata) == 0), 1)
    kinds = [
        sx * sy > 0,
        sx * sy < 0,
        (sx == 0) & (sy != 0),
        (sx != 0) & (sy == 0),
        (sx == 0) & (sy == 0),
    ]
    return [weight[kind].sum() for kind in kinds]


def weighted_pk(x, y, weights, strata):
    concordant, discordant, tied, _, _ = weighted_pairs(x, y, weights, strata)
    pairs = concordant + discordant + tied
    return (concordant + tied / 2) / pairs if pairs else np.nan


def weighted_bsa(x, y, weights, levels, ties="half"):
    total = 0
    for (low, lower), (high, higher) in itertools.combinations(enumerate(levels), 2):
        weight = np.outer(weights * (y == higher), weights * (y == lower))
        if not weight.any():
            return np.nan
        scores = (signs(x) > 0) + (signs(x) == 0) / 2 * (ties == "half")
        total += (high - low) * np.average(scores, weights=weight)
    return 2 * total / ((len(levels) ** 3 - len(levels)) / 6) - 1 if len(levels) > 1 else np.nan


def weighted_measure(name, y, ties="half"):
    """The measure as a function of indicator, outcome, weights and strata."""
    levels = np.unique(y)
    return (
        weighted_pk
        if name == "pk"
        else lambda x, y, weights, _: weighted_bsa(x, y, weights, levels, ties)
    )


def pooled_kappa(*marks):
    """Free-response kappa over all pairs of raters who both read a case."""
    pairs = [
        np.array(pair)[:, ~np.isnan(np.sum(pair, axis=0))]
        for pair in itertools.combinations(marks, 2)
    ]
    first, second = np.hstack(pairs) == 1
    return kappa(first & ~second, second & ~first, first & second)


def best_accuracy(x, y):
    """By trying every ordered choice of cuts."""
    levels, codes = np.unique(y, return_inverse=True)
    choices = itertools.combinations_with_replacement([-np.inf, *np.unique(x)], len(levels) - 1)
    return max(
        np.mean(np.bincount(codes, np.searchsorted(cuts, x) == codes) / np.bincount(codes))
        for cuts in choices
    )
