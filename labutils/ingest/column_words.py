"""Telling column names from values, in a table that has nothing but text."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence

# Words that often name a column and are seldom a value. English is first, and then a few of other languages.
_NAMES = """
    id key code no nr num number ref reference sku index name family surname forename firstname lastname
    fullname username nickname title label caption description desc detail note comment remark message subject
    text value field column col attribute property parameter setting type kind class category subcategory
    group segment level tier rank grade status state stage phase flag tag reason result action operation event
    method mode role job position occupation department dept division team unit organization organisation
    company employer customer client buyer seller vendor supplier manufacturer brand employee person contact
    account product item article model version site channel source target destination origin from to location
    place address street city town village district county province region area zone territory country nation
    continent capital zip zipcode postcode postal phone telephone email mail url website domain host ip path
    file folder language locale currency symbol abbreviation colour color size gender sex age date day week
    weekday month quarter year time period start end created updated amount price cost qty quantity count
    order invoice payment project task course term word question answer genre species animal fruit input
    output alias keyword acronym abbr definition meaning synonym priority severity assignee environment
    warehouse uuid guid iso login hostname filename hierarchy headquarters nationality birthplace hometown
    vorname nachname kunde stadt ort land strasse straße artikel produkt bezeichnung beschreibung kategorie
    nom prénom prenom ville pays adresse produit catégorie libellé nombre apellido ciudad país pais cliente
    producto nome cognome città paese prodotto cidade produto naam stad plaats klant namn navn by imię
    nazwisko nazwa miasto kraj jméno město имя фамилия город страна название 名前
    氏名 住所 姓名 名称 城市 mitarbeiter
    abteilung lieferant firma typ bemerkung salarié société fournisseur commune empleado departamento empresa
    proveedor descripción categoría categoria estado
"""
# Words that may be either, as Student and Store are. It takes most of a row of them to make a header.
_NOUNS = """
    student patient parent child member user owner author store shop branch old new first last middle full
    given mobile school sales rep representative manager director officer agent analyst engineer teacher tutor
    doctor nurse driver clerk coach captain leader lead head supervisor partner sponsor donor guest visitor
    resident tenant sender recipient carrier courier provider publisher producer distributor retailer dealer
    merchant maker make trim artist album song track band singer composer writer editor actor actress film
    movie book series episode character game sport player club league stadium venue office building floor room
    classroom campus college university faculty hospital ward clinic bank agency business industry sector
    market line range plant factory depot hub port airport airline station route vehicle car ship device
    server system platform software application app tool database table schema service plan package contract
    policy program programme campaign promotion offer theme topic issue problem cause effect risk impact
    outcome goal skill hobby interest food drink dish meal recipe ingredient allergen flavour flavor cuisine
    drug medicine disease symptom diagnosis treatment breed pet habitat planet moon element material shape
    style format pattern finish feature option choice response feedback review rating summary content body
    quote sentence phrase appearance home work main primary secondary preferred favourite favorite current
    previous original local short long common scientific english french german spanish shift season holiday
    frequency religion ethnicity party relationship spouse mascot
"""
_NAME_WORDS = frozenset(_NAMES.split())
_ALL_WORDS = _NAME_WORDS | frozenset(_NOUNS.split())
_NOUN_ENDING = re.compile(r"\w{3,}(tion|sion|ment|ity|ness|logy|ung|keit|heit|ción|ção|zione)")
_WORD = re.compile(r"[A-Z]+(?![^\W\dA-Z_])|[A-Z]?[^\W\dA-Z_]+")
_ASIDE = re.compile(r" *\(.*\)$")
_PLACEHOLDER = re.compile(r"[A-Za-z]\d?")
_MARKS_OF_A_VALUE = (re.compile(r"\d").search, re.compile("[@/]").search)
_STYLES: tuple[Callable[[str], bool], ...] = (str.islower, str.isupper)
_ENOUGH_FOR_A_PATTERN = 5


def names_columns(first: Sequence[str], columns: Sequence[Sequence[str]], known: Collection[str]) -> bool:
    """Whether there is good sign that `first` is a header. `known` holds likely names, in lower case."""
    pairs = [(cell, column) for cell, column in zip(first, columns, strict=True) if cell]
    if any(cell.lower() in known or _is_unlike(_is_plain_name, cell, column) for cell, column in pairs):
        return True
    if sum(_is_unlike(_ends_with_a_noun, *pair) for pair in pairs) * 2 > len(pairs):
        return len(pairs) > 1 or is_name(*pairs[0])
    if any(_fits_in(*pair) for pair in pairs):
        return False
    if all(_PLACEHOLDER.fullmatch(cell) for cell, _ in pairs):
        return True
    for is_so in _STYLES:
        if all(is_so(cell) for cell, _ in pairs) and any(c and not any(map(is_so, c)) for _, c in pairs):
            return True
    return any(_stands_out(*pair) for pair in pairs)


def is_name(cell: str, column: Sequence[str]) -> bool:
    """Store is a name above Leeds and York, but Store 1 is a value above Store 2."""
    return _is_unlike(_is_all_nouns, cell, column)


def _is_unlike(test: Callable[[str], bool], cell: str, column: Sequence[str]) -> bool:
    """Whether the cell passes a test that most of the values below fail."""
    return test(cell) and sum(map(test, column)) * 2 <= len(column)


def _is_plain_name(cell: str) -> bool:
    return _is_all_nouns(cell) and not _NAME_WORDS.isdisjoint(_singulars(_words(cell)[-1]))


def _is_all_nouns(cell: str) -> bool:
    is_one_identifier = cell.replace("-", "_").isidentifier() and _ends_with_a_noun(cell)
    return is_one_identifier or (bool(words := _words(cell)) and all(map(_is_noun, words)))


def _ends_with_a_noun(cell: str) -> bool:
    return any(map(_is_noun, _words(cell)[-1:]))


def _words(cell: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(_ASIDE.sub("", cell))]


def _is_noun(word: str) -> bool:
    return any(form in _ALL_WORDS or _NOUN_ENDING.fullmatch(form) for form in _singulars(word))


def _singulars(word: str) -> tuple[str, ...]:
    return word, word.removesuffix("s"), re.sub("ies$", "y", word), re.sub("(?<=ss|ch|us)es$", "", word)


def _fits_in(cell: str, column: Sequence[str]) -> bool:
    """Whether the cell is one of the values below, or is a code or an address as they all are."""
    return cell in column or any(bool(column) and all(map(has, (cell, *column))) for has in _MARKS_OF_A_VALUE)


def _stands_out(cell: str, column: Sequence[str]) -> bool:
    """Whether the values below have something in common that the cell lacks."""
    if column and "_" in cell and not any("_" in value for value in column):
        return True
    if column[1:] and any(all(map(has, column)) for has in _MARKS_OF_A_VALUE):
        return True
    if len(column) < _ENOUGH_FOR_A_PATTERN:
        return False
    is_of_few_values = min(Counter(column).values()) > 1
    return is_of_few_values or (all(map(str.isupper, column)) and not cell.isupper())
