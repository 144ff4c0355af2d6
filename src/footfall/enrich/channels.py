"""Campaign tags and click ids, which say where a visit came from better than its referrer does."""

import polars as pl

from footfall.enrich.masking import Masker
from footfall.enrich.referrers import known_name

# Parameters that a network adds to the links of its advertisements.
_AD_CLICKS = {
    **dict.fromkeys(("gclid", "gbraid", "wbraid", "dclid", "gad_source"), "Google"),
    **dict.fromkeys(("gdt_vid", "qz_gdt"), "Tencent Ads"),
    "msclkid": "Bing",
    "bd_vid": "Baidu",
    "qhclickid": "360",
    "sg_vid": "Sogou",
    "yclid": "Yandex",
    "ttclid": "TikTok",
    "twclid": "X",
    "li_fat_id": "LinkedIn",
    "rdt_cid": "Reddit",
    "sccid": "Snapchat",
}
# These are added to any link, paid or not, and stay on it when it is passed on. So they count last.
_OTHER_CLICKS = {
    "fbclid": ("social", "Facebook"),
    "igshid": ("social", "Instagram"),
    "srsltid": ("search", "Google"),
    "ysclid": ("search", "Yandex"),
    "mc_cid": ("email", "Mailchimp"),
    "_hsenc": ("email", "HubSpot"),
    "mkt_tok": ("email", "Marketo"),
}
_PAID = "cp[acmpv]|ocp[cm]|ppc|sem|ads?|paid[a-z]*|display|banner|re(?:target|market)ing"
_MAIL = r"e[ _-]?mail|newsletter|\bedm\b|^mail(?:ing|chimp|erlite)?$"
# Values of `utm_medium`. The first that fits wins, so `paid_social` is paid.
_MEDIA = {
    "paid": rf"(?:^|[^a-z])(?:{_PAID})(?:$|[^a-z])",
    "email": _MAIL,
    "social": r"social|^smm?$",
    "search": r"^(?:organic|seo|search)(?:[ _-]search)?$",
}
_MARKS = ["utm_source=", "utm_medium=", "utm_campaign=", *(f"{name}=" for name in (*_AD_CLICKS, *_OTHER_CLICKS))]


def with_campaign_channels(rows: pl.DataFrame, masker: Masker) -> pl.DataFrame:
    """`channel` and `referrer_name`, corrected by each hit's query. A link within the site stays `internal`."""
    if "query" not in rows:
        return rows
    is_tagged = pl.col("query").cast(pl.String).str.contains(f"(?i-u){'|'.join(_MARKS)}")
    places = rows.select(is_tagged).to_series().arg_true()
    if places.is_empty():
        return rows
    tagged = rows.select("query", "channel", "referrer_name").gather(places).cast(pl.String)
    found = _by_tags(tagged, masker)
    return rows.with_columns(rows[column.name].cast(pl.String).scatter(places, column) for column in found)


def _by_tags(rows: pl.DataFrame, masker: Masker) -> pl.DataFrame:
    def value(name: str) -> pl.Expr:
        return pl.col("query").str.extract(f"(?i-u:(?:^|[&;?]){name}=)([^&#]+)")

    def first_of(names: str) -> pl.Expr:
        return pl.col("query").str.extract(f"(?i-u)(?:^|[&;?])({names})=").str.to_lowercase()

    rows = rows.with_columns(
        source=value("utm_source"),
        medium=value("utm_medium").str.to_lowercase().str.replace_all(r"\+|%20", " "),
        campaign=value("utm_campaign"),
        ad=first_of("|".join(_AD_CLICKS)).replace_strict(_AD_CLICKS, default=None, return_dtype=pl.String),
        click=first_of("|".join(_OTHER_CLICKS)),
    )
    source, medium, channel = pl.col("source"), pl.col("medium"), pl.col("channel")
    named = {text: found for text in rows["source"].drop_nulls().unique() if (found := known_name(text.lower()))}
    by_source, source_name = _split(source, named)
    by_click, click_name = _split(pl.col("click"), _OTHER_CLICKS)
    is_unknown = channel.is_in(["direct", "other"])
    decided = pl.coalesce(
        pl.when(pl.col("ad").is_not_null()).then(pl.lit("paid")),
        *(pl.when(medium.str.contains(pattern)).then(pl.lit(name)) for name, pattern in _MEDIA.items()),
        by_source,
        pl.when(source.str.to_lowercase().str.contains(_MAIL)).then(pl.lit("email")),
        pl.when(medium.str.contains("^(?:referral|affiliates?|partner)$")).then(pl.lit("other")),
        pl.when(~is_unknown).then(channel),
        pl.when(channel == "direct").then(by_click),
        pl.when(pl.coalesce(source, medium, "campaign").is_not_null()).then(pl.lit("other")),
        channel,
    )
    # The referrer names the source unless the tags contradict it.
    referrer = pl.when(is_unknown | (decided == channel) | (decided == "paid")).then("referrer_name")
    name = pl.coalesce(
        source_name, "ad", referrer, masker.text(rows["source"]).str.head(100), "referrer_name", click_name
    )
    is_internal = channel == "internal"
    return rows.select(
        channel=pl.when(is_internal).then(channel).otherwise(decided),
        referrer_name=pl.when(is_internal).then("referrer_name").otherwise(name),
    )


def _split(keys: pl.Expr, sources: dict[str, tuple[str, str]]) -> list[pl.Expr]:
    """The channel and the name for each key."""
    tables = ({key: source[part] for key, source in sources.items()} for part in (0, 1))
    return [keys.replace_strict(table, default=None, return_dtype=pl.String) for table in tables]
