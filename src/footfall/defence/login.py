"""The login policy: what each attempt weighs, and when it is in doubt. A hundred points list an address."""

import polars as pl

from footfall.defence.days import ADDRESS, VISITOR
from footfall.defence.settings import Login
from footfall.enrich import probes

OUTCOMES = ("failed", "unsure", "accepted")
SCRIPTED = "scripted"  # the sign of a failure that no person typed
_SIGN, _CLIENT, _ATTEMPTS, _FAILURES = pl.col("sign"), pl.col("client"), pl.col("attempts"), pl.col("failures")
_MISTYPED = 6  # failures that one accepted login explains
_BY_HAND = 50  # attempts in a day that a person may make
_FAST = 10  # attempts in a minute
_POLLING = 200  # attempts in a day that an app with an old password may make
_UNSURE = 20  # attempts of unknown outcome in a day that mean nothing
_OFFICE = 5  # visitors
_SIZES = 5  # a refusal is the same page each time


def weigh(requested: pl.DataFrame, login: Login) -> pl.LazyFrame:
    """Adds `target`, `points` and `doubt`, and leaves out the attempts of those who got in."""
    requests, is_failure, is_unsure = pl.col("requests"), _SIGN == "failed", _SIGN == "unsure"
    attempts = requested.lazy().with_columns(
        attempts=requests.sum().over(VISITOR),
        failures=requests.filter(is_failure).sum().over(VISITOR),
        pace=requests.sum().over(VISITOR, "minute"),
        sizes=pl.col("size").drop_nulls().n_unique().over(VISITOR),
        # A form that comes back after a wrong password redirects after a right one.
        form_returns=(is_failure & pl.col("may_exist")).any().over(VISITOR),
        is_for_programs=_at("for_programs"),
        is_wordpress=_at("for_programs") | _at("redirects_when_right"),
    )
    # Nobody gets in so often and goes nowhere: the site redirects before it reads the password.
    is_endless = (_ATTEMPTS > 2 * _BY_HAND) & (pl.col("pages") == 0) & pl.col("is_wordpress")
    attempts = attempts.with_columns(
        sign=pl.when(_SIGN == "accepted", is_endless).then(pl.lit("unsure")).otherwise(_SIGN)
    )
    # Where failure is certain, a look at the home page does not suggest that the password was right.
    is_wordpress = pl.col("is_wordpress")
    went_on = (2 * pl.when(is_wordpress).then("served").otherwise("pages") >= _ATTEMPTS) & (_FAILURES < 2 * _BY_HAND)
    mistyped = is_failure & (_MISTYPED * (_ATTEMPTS - _FAILURES) >= _FAILURES)
    polls = (_CLIENT == "app") & (_ATTEMPTS < _POLLING) & (pl.col("pace") < 2 * _FAST)
    attempts = attempts.remove((_SIGN == "accepted") | went_on | mistyped | polls)
    attempts = attempts.remove(is_unsure & (requests.filter(is_unsure).sum().over(ADDRESS) < _UNSURE))
    attempts = attempts.with_columns(visitors=pl.col("visitor_id").n_unique().over(ADDRESS))
    # A browser that submits a form names the form's page.
    is_browser = (_CLIENT == "browser") & ~pl.col("is_for_programs")
    is_form = is_browser & pl.col("origin").is_not_null()
    changes_agent = (pl.col("visitors") > 1) & (_ATTEMPTS == 1) & ~is_form
    is_scripted = pl.col("is_for_programs") | changes_agent | (is_wordpress & ~_CLIENT.is_in(["browser", "not logged"]))
    is_slow = pl.col("pace") < _FAST
    # An office's people may all have one agent, and a sign-on server sends them on to other hosts.
    are_few = (_ATTEMPTS <= _BY_HAND) | (is_browser & ((_ATTEMPTS <= 2 * _BY_HAND) | pl.col("form_returns")))
    weight = pl.when(is_unsure).then(0.4).when(is_scripted).then(1.5).when(is_form).then(0.6).otherwise(1.0)
    return attempts.with_columns(
        sign=pl.when(is_failure & is_scripted).then(pl.lit(SCRIPTED)).otherwise(_SIGN),
        target=pl.lit(None, pl.String),
        points=weight * (100 / (login.failures + 1)),
        doubt=pl.when((_CLIENT == "app") | ((_CLIENT == "other") & is_slow & ~is_wordpress))
        .then(pl.lit("it may be an app with a saved password"))
        .when(pl.col("signed_in") > 0)
        .then(pl.lit("its logged-in requests succeed"))
        .when((2 * pl.col("served") >= _ATTEMPTS) | ((pl.col("browsed") > 0) & (_ATTEMPTS <= _BY_HAND)))
        .then(pl.lit("it also uses the site"))
        .when(is_form, pl.col("visitors") >= _OFFICE, _ATTEMPTS <= _MISTYPED)
        .then(pl.lit("several people fail to log in"))
        .when((is_unsure & (is_slow | are_few)) | (pl.col("sizes") >= _SIZES))
        .then(pl.lit("these logins may have succeeded"))
        .when(is_browser, is_slow, ~is_wordpress, pl.col("origin") == "page")  # a tab whose session has run out
        .then(pl.lit("a browser followed the site's own links"))
        .when(is_browser, ~is_wordpress, ~changes_agent, _ATTEMPTS <= _MISTYPED)
        .then(pl.lit("too few to be sure")),
    )


def _at(endpoints: str) -> pl.Expr:
    return probes.matches(probes.plain_path(pl.col("path")), "login", endpoints)
