"""Functions that are not here: T-SQL's own that are not built, and those of other dialects."""

from labutils.errors import LabError, Unsupported

_WITHOUT_ADVICE = """
    SOUNDEX DIFFERENCE UNISTR COMPRESS DECOMPRESS BASE64_ENCODE BASE64_DECODE PRODUCT
    JSON_MODIFY JSON_OBJECT JSON_ARRAY JSON_OBJECTAGG JSON_ARRAYAGG JSON_CONTAINS
    REGEXP_LIKE REGEXP_REPLACE REGEXP_SUBSTR REGEXP_COUNT REGEXP_INSTR REGEXP_MATCHES REGEXP_SPLIT_TO_TABLE
    LEFT_SHIFT RIGHT_SHIFT BIT_COUNT GET_BIT SET_BIT NEWSEQUENTIALID CRYPT_GEN_RANDOM OPENQUERY OPENXML
    SQL_VARIANT_PROPERTY COLUMNPROPERTY INDEXPROPERTY COLLATIONPROPERTY
    HOST_NAME APP_NAME CONTEXT_INFO HAS_PERMS_BY_NAME ORIGINAL_LOGIN
    IS_SRVROLEMEMBER SUSER_ID SUSER_SID CURRENT_TIMEZONE
"""
NOT_BUILT = {
    "CHECKSUM_AGG": "its algorithm is not published; use HASHBYTES.",
    **dict.fromkeys(
        ("APPROX_PERCENTILE_CONT", "APPROX_PERCENTILE_DISC"), "use PERCENTILE_CONT or PERCENTILE_DISC."
    ),
    **dict.fromkeys(_WITHOUT_ADVICE.split()),
}
_IN_TSQL = {
    "NOW": "GETDATE() or SYSDATETIME()",
    "LENGTH": "LEN",
    "SUBSTR": "SUBSTRING",
    "CEIL": "CEILING",
    "POW": "POWER",
    "LN": "LOG",
    "MOD": "the % operator",
    "RANDOM": "RAND() or NEWID()",
    "MD5": "HASHBYTES('MD5', text)",
    "STDDEV": "STDEV",
    "DATE_TRUNC": "DATETRUNC(month, the_date)",
    "MEDIAN": "PERCENTILE_CONT(0.5) WITHIN GROUP (ORDER BY x) OVER ()",
    "LPAD": "RIGHT(REPLICATE('0', n) + text, n)",
    "SPLIT_PART": "STRING_SPLIT",
    **dict.fromkeys(("IFNULL", "NVL"), "ISNULL or COALESCE"),
    **dict.fromkeys(("INSTR", "STRPOS", "POSITION"), "CHARINDEX"),
    **dict.fromkeys(("STRFTIME", "TO_CHAR", "DATE_FORMAT"), "FORMAT, or CONVERT with a style"),
    **dict.fromkeys(("DATE", "TO_DATE", "STRPTIME"), "CAST(x AS DATE), or CONVERT with a style"),
    **dict.fromkeys(("DATE_PART", "HOUR", "MINUTE", "QUARTER"), "DATEPART(part, the_date)"),
    **dict.fromkeys(("GROUP_CONCAT", "LISTAGG"), "STRING_AGG"),
    **dict.fromkeys(
        ("READ_CSV", "READ_CSV_AUTO", "READ_PARQUET", "READ_JSON", "READ_TEXT"), "COPY INTO a table"
    ),
}
OF_SYS = ("FN_MY_PERMISSIONS", "FN_LISTEXTENDEDPROPERTY")
"""These can be written with sys. before them."""
GIVING_TABLES = {
    *("GENERATE_SERIES", "OPENJSON", "STRING_SPLIT", "OPENQUERY", "OPENXML", "REGEXP_MATCHES"),
    *("REGEXP_SPLIT_TO_TABLE", "READ_CSV", "READ_CSV_AUTO", "READ_PARQUET", "READ_JSON", "READ_TEXT"),
    *OF_SYS,
}
"""Any other name with arguments after FROM is that of a user's function."""


def unknown_function(name: str, guess: str | None) -> LabError:
    if name in NOT_BUILT:
        return Unsupported(f"the function {name}", NOT_BUILT[name])
    hint = f"in T-SQL, use {_IN_TSQL[name]}." if name in _IN_TSQL else guess
    return LabError(f"T-SQL has no function called {name}.", 195, hint)
