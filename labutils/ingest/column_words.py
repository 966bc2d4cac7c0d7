"""Telling column names from values, in a table that has nothing but text."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence

# Words that often name a column and are seldom a value. English is first, and then a few of other languages.
_WORDS = """
    id key code no nr num number ref reference sku index name first last middle full given family surname
    forename firstname lastname fullname username nickname title label caption description desc detail note
    comment remark message subject text value field column col attribute property parameter setting type kind
    class category subcategory group segment level tier rank grade status state stage phase flag tag reason
    result action operation event method mode role job position occupation department dept division team unit
    organization organisation company employer customer client buyer seller vendor supplier manufacturer brand
    employee person member user owner author contact student patient parent child account product item article
    model version store shop branch site channel source target destination origin from to location place
    address street city town village district county province region area zone territory country nation
    continent capital zip zipcode postcode postal phone telephone mobile email mail url website domain host ip
    path file folder language locale currency symbol abbreviation colour color size gender sex age date day
    week weekday month quarter year time period start end created updated amount price cost qty quantity count
    order invoice payment project task course school term word question answer genre species animal fruit
    old new input output alias
    vorname nachname kunde stadt ort land strasse straße artikel produkt bezeichnung beschreibung kategorie
    nom prénom prenom ville pays adresse produit catégorie libellé nombre apellido ciudad país pais cliente
    producto nome cognome città paese prodotto cidade produto naam stad plaats klant namn navn by
    imię nazwisko nazwa miasto kraj jméno město имя фамилия город страна название
    名前 氏名 住所 姓名 名称 城市
"""
_COLUMN_WORDS = frozenset(_WORDS.split())
_WORD = re.compile(r"[A-Z]+(?![^\W\dA-Z_])|[A-Z]?[^\W\dA-Z_]+")
_PLACEHOLDER = re.compile(r"[A-Za-z]\d?")
_TRAITS: tuple[Callable[[str], object], ...] = (
    re.compile(r"\d").search,
    re.compile("[@/]").search,
    lambda text: "_" not in text,
    lambda text: not text.islower(),
)
_ENOUGH_FOR_A_PATTERN = 5


def names_columns(first: Sequence[str], columns: Sequence[Sequence[str]], known: Collection[str]) -> bool:
    """Whether there is any sign that `first` is a header. `known` holds likely names, in lower case."""
    pairs = [(cell, column) for cell, column in zip(first, columns, strict=True) if cell]
    if all(_PLACEHOLDER.fullmatch(cell) for cell, _ in pairs):
        return True
    if sum(_ends_like_a_name(cell) for cell, _ in pairs) * 2 > len(pairs) > 1:
        return True
    return any(
        cell.lower() in known or is_name(cell, column) or _stands_out(cell, column) for cell, column in pairs
    )


def is_name(cell: str, column: Sequence[str]) -> bool:
    """Store is a name above Leeds and York, but Store 1 is a value above Store 2."""
    return _is_all_column_words(cell) and sum(map(_is_all_column_words, column)) * 2 <= len(column)


def _is_all_column_words(cell: str) -> bool:
    is_one_identifier = " " not in cell and _ends_like_a_name(cell)
    return is_one_identifier or (bool(words := _WORD.findall(cell)) and all(map(_is_column_word, words)))


def _ends_like_a_name(cell: str) -> bool:
    return any(map(_is_column_word, _WORD.findall(cell)[-1:]))


def _is_column_word(word: str) -> bool:
    return not _COLUMN_WORDS.isdisjoint((word.lower(), word.lower().removesuffix("s")))


def _stands_out(cell: str, column: Sequence[str]) -> bool:
    """Whether the values below have something in common that the cell lacks."""
    if column and any(all(map(has, column)) and not has(cell) for has in _TRAITS):
        return True
    if len(column) < _ENOUGH_FOR_A_PATTERN or cell in column:
        return False
    is_of_few_values = min(Counter(column).values()) > 1
    shapes = {(len(value), value.isupper()) for value in column}
    return is_of_few_values or (len(shapes) == 1 and (len(cell), cell.isupper()) not in shapes)
