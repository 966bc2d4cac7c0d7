"""A DECIMAL column in a DataFrame: exact values that pandas still treats as numbers.

pandas has two ways of its own to hold them. Plain objects are not numbers to it, so they cannot be plotted or
described. Arrow's decimals cannot be described or accumulated, and one of 38 digits, as every SUM gives,
cannot even be doubled. Here whatever can be exact is exact, and the rest works on floats.
"""

import operator
from collections.abc import Callable, Iterable, Sequence
from decimal import Context, Decimal, localcontext
from itertools import accumulate
from math import prod
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.extensions import ExtensionArray, ExtensionDtype, no_default, take
from pandas.api.indexers import check_array_indexer
from pandas.api.types import is_float_dtype, is_list_like, pandas_dtype

Operator = Callable[[Any, Any], Any]

# Python's default of 28 digits would round a DECIMAL(38).
_EXACT = Context(prec=200)
_TOTALS: dict[str, Callable[[list[Decimal]], Any]] = {
    "sum": lambda values: sum(values, Decimal(0)),
    "prod": lambda values: prod(values, start=Decimal(1)),
    "min": lambda values: min(values, default=pd.NA),
    "max": lambda values: max(values, default=pd.NA),
    "first": lambda values: values[0] if values else pd.NA,
    "last": lambda values: values[-1] if values else pd.NA,
}
_RUNNING: dict[str, Operator] = {
    "cumsum": operator.add,
    "cumprod": operator.mul,
    "cummin": min,
    "cummax": max,
}


class DecimalDtype(ExtensionDtype):
    name = "decimal"
    type = Decimal
    na_value = pd.NA
    _is_numeric = True

    def __str__(self) -> str:
        # A Parquet file records this, and a pandas that does not know the word refuses the file.
        return "object"

    def construct_array_type(self) -> Any:
        return DecimalArray

    def __from_arrow__(self, column: pa.Array) -> "DecimalArray":
        return DecimalArray(column.to_numpy(zero_copy_only=False))


class DecimalArray(ExtensionArray):
    __pandas_priority__ = 1001  # above pandas' own arrays, so that Qty * Price is worked out here
    __array_priority__ = 1000

    def __init__(self, values: Iterable[Any]) -> None:
        self._values = np.fromiter(map(_exact, values), object)

    # What pandas asks of every array

    @classmethod
    def _from_sequence(cls, scalars: Iterable[Any], *, dtype: Any = None, copy: bool = False) -> Self:
        return cls(scalars)

    @classmethod
    def _from_factorized(cls, values: Iterable[Any], original: Self) -> Self:
        return cls(values)

    @classmethod
    def _concat_same_type(cls, to_concat: Sequence[Self]) -> Self:
        return cls._holding(np.concatenate([array._values for array in to_concat]))

    @classmethod
    def _holding(cls, values: np.ndarray) -> Self:
        """Shares the values, since pandas expects a slice to be a view."""
        array = cls(())
        array._values = values
        return array

    @property
    def dtype(self) -> DecimalDtype:
        return DecimalDtype()

    @property
    def nbytes(self) -> int:
        return self._values.nbytes

    def __len__(self) -> int:
        return len(self._values)

    def __getitem__(self, key: Any) -> Any:
        found = self._values[check_array_indexer(self, key)]
        return self._holding(found) if isinstance(found, np.ndarray) else found

    def __setitem__(self, key: Any, value: Any) -> None:
        exact = DecimalArray(value)._values if is_list_like(value) else _exact(value)
        self._values[check_array_indexer(self, key)] = exact

    def isna(self) -> np.ndarray:
        return pd.isna(self._values)

    def take(self, indices: Any, *, allow_fill: bool = False, fill_value: Any = None) -> Self:
        taken = take(self._values, indices, allow_fill=allow_fill, fill_value=_exact(fill_value))
        return self._holding(np.asarray(taken))

    def copy(self) -> Self:
        return self._holding(self._values.copy())

    def _values_for_argsort(self) -> np.ndarray:
        return np.where(self.isna(), 0, self._values)

    def _values_for_json(self) -> np.ndarray:
        return self._values

    def _formatter(self, boxed: bool = False) -> Callable[[Any], str]:
        return lambda value: format(value, "f") if isinstance(value, Decimal) else str(value)

    # Ways out

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        """NumPy and Matplotlib cannot work on Decimals, so they get floats unless they name a type."""
        return self.to_numpy(float if dtype is None else dtype)

    def __arrow_array__(self, type: Any = None) -> pa.Array:  # noqa: A002 (pyarrow passes it by name)
        return pa.array(self.to_numpy(na_value=None), type)

    def to_numpy(self, dtype: Any = None, copy: bool = False, na_value: Any = no_default) -> np.ndarray:
        if na_value is no_default:
            na_value = pd.NA if dtype is not None and not is_float_dtype(dtype) else None
        return np.where(self.isna(), na_value, self._values).astype(object if dtype is None else dtype)

    def astype(self, dtype: Any, copy: bool = True) -> Any:
        wanted: Any = pandas_dtype(dtype)
        if wanted == self.dtype:
            return self.copy() if copy else self
        if isinstance(wanted, np.dtype):
            return self.to_numpy(wanted)
        return pd.array(self.to_numpy(float) if is_float_dtype(wanted) else self._values, wanted)

    # What stays exact

    def isin(self, values: Any) -> np.ndarray:
        wanted = {_exact(value) for value in values if isinstance(value, Real | Decimal) or pd.isna(value)}
        return np.fromiter((value in wanted for value in self._values), bool)

    def value_counts(self, dropna: bool = True) -> pd.Series:
        counts = pd.Series(self._values).value_counts(sort=False, dropna=dropna)
        return counts.set_axis(pd.Index(DecimalArray(counts.index)))

    def round(self, decimals: int = 0, *args: Any, **kwargs: Any) -> Self:
        return self._each(lambda value: round(value, decimals))

    def __neg__(self) -> Self:
        return self._each(operator.neg)

    def __abs__(self) -> Self:
        return self._each(operator.abs)

    def _reduce(self, name: str, *, skipna: bool = True, keepdims: bool = False, **options: Any) -> Any:
        if name not in _TOTALS:
            return self._floats._reduce(name, skipna=skipna, keepdims=keepdims, **options)
        total = self._total(name, skipna, options.get("min_count", 0))
        return DecimalArray([total]) if keepdims else total

    def _accumulate(self, name: str, *, skipna: bool = True, **options: Any) -> Self:
        counted = ~(self.isna() if skipna else np.logical_or.accumulate(self.isna()))
        running = np.full(len(self), pd.NA, object)
        with localcontext(_EXACT):
            running[counted] = list(accumulate(self._values[counted], _RUNNING[name]))
        return self._holding(running)

    def _groupby_op(self, *, how: str, ids: np.ndarray, ngroups: int, **options: Any) -> Any:
        if how not in _TOTALS and how not in _RUNNING:
            return self._floats._groupby_op(how=how, ids=ids, ngroups=ngroups, **options)
        order, skipna = np.argsort(ids, kind="stable"), options.get("skipna", True)
        # Rows whose key is missing have the id -1, so they come before the first group.
        groups = np.split(order, np.searchsorted(ids[order], range(ngroups)))[1:]
        if how in _TOTALS:
            return DecimalArray(self[rows]._total(how, skipna, options["min_count"]) for rows in groups)
        running = np.full(len(self), pd.NA, object)
        for rows in groups:
            running[rows] = self[rows]._accumulate(how, skipna=skipna)._values
        return self._holding(running)

    def _calculate(self, op: Operator, other: Any, exact: bool) -> Any:
        # As in T-SQL, a number that is written out is a decimal, and a FLOAT column makes floats.
        if exact and not (is_list_like(other) and is_float_dtype(other)):
            return DecimalArray(self._paired(op, other))
        return op(self._floats, DecimalArray(other)._floats if is_list_like(other) else _inexact(other))

    def _compare(self, op: Operator, other: Any) -> Any:
        try:
            return pd.array(self._paired(op, other), "boolean")
        except TypeError:  # not numbers: never equal, and without an order
            return op(self._floats, other)

    def _paired(self, op: Operator, other: Any) -> list[Any]:
        others = DecimalArray(other)._values if is_list_like(other) else [_exact(other)] * len(self)
        with localcontext(_EXACT):
            pairs = zip(self._values, others, strict=True)
            return [pd.NA if a is pd.NA or b is pd.NA else op(a, b) for a, b in pairs]

    def _each(self, function: Callable[[Decimal], Decimal]) -> Self:
        with localcontext(_EXACT):
            return type(self)(value if value is pd.NA else function(value) for value in self._values)

    def _total(self, name: str, skipna: bool, min_count: int) -> Any:
        present = self._values[~self.isna()].tolist()
        if len(present) < min_count or (not skipna and len(present) < len(self)):
            return pd.NA
        with localcontext(_EXACT):
            return _TOTALS[name](present)

    # What works on floats

    @property
    def _floats(self) -> Any:
        return self.astype("Float64")

    def _quantile(self, qs: Any, interpolation: str) -> Any:
        return self._floats._quantile(qs, interpolation)

    def _groupby_quantile(self, **options: Any) -> Any:
        return self._floats._groupby_quantile(**options)

    def interpolate(self, **options: Any) -> Any:
        return self._floats.interpolate(**options)


def _add_operator(name: str, work: Callable[..., Any], op: Operator, **options: bool) -> None:
    def method(self: DecimalArray, other: Any) -> Any:
        is_container = isinstance(other, pd.Series | pd.Index | pd.DataFrame)  # it unwraps itself first
        return NotImplemented if is_container else work(self, op, other, **options)

    setattr(DecimalArray, f"__{name}__", method)


def _add_operators() -> None:
    for op in (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge):
        _add_operator(op.__name__, DecimalArray._compare, op)
    for name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow"):
        op, exact = getattr(operator, name), name in ("add", "sub", "mul")
        _add_operator(name, DecimalArray._calculate, op, exact=exact)
        _add_operator(f"r{name}", DecimalArray._calculate, _reflected(op), exact=exact)


def _reflected(op: Operator) -> Operator:
    return lambda right, left: op(left, right)


def _exact(value: Any) -> Any:
    """A Decimal, or NA. A float is taken as it is written, so 0.1 is one tenth."""
    if isinstance(value, Decimal):
        return pd.NA if value.is_nan() else value
    if isinstance(value, Integral | np.bool_):
        return Decimal(int(value))
    if pd.isna(value) is True:
        return pd.NA
    if isinstance(value, Real):
        return Decimal(str(value))
    raise TypeError(f"{value!r} is not a number, so it cannot go with a decimal column")


def _inexact(value: Any) -> Any:
    return float(value) if isinstance(value, Decimal) else value


_add_operators()
