"""The one reader of a user's table. It keeps every column, and says what each was taken for."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import pandas as pd

from ecgeval.datasets.tables.roles import (
    ROLES_WITHOUT_PATH,
    Roles,
    check_columns,
    check_found,
    find_roles,
)
from ecgeval.datasets.tables.rows import read_cells
from ecgeval.datasets.tables.thousands import with_plain_numbers
from ecgeval.datasets.tables.values import (
    NO_VALUE,
    SPREADSHEET_ERRORS,
    TEXT,
    identifier,
    kind_of,
    typed,
)
from ecgeval.ecg.reader import blaming
from ecgeval.support.errors import EcgevalError
from ecgeval.support.text import counted, some_of

_UNNAMED = ("", "Unnamed: 0", "__index_level_0__")


@dataclass(frozen=True)
class UserTable:
    """A table's cells, and the role of those columns that have one.

    Attributes:
        cells: Every cell as text, with `""` for an empty one. The index is the line in the file.
        roles: The heading of each role that a column has.
        notes: What the user should know of how it was read.
    """

    path: Path
    cells: pd.DataFrame
    roles: Mapping[str, str]
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.cells)

    def ids(self, role: str = "id") -> "pd.Series[str] | None":
        """A role's cells as ids: `12.0` is `12`, an empty cell NA, and `1.2E+11` is refused."""
        if role not in self.roles:
            return None
        cells, found = self.cells[self.roles[role]], []
        for line, cell in zip(cells.index, cells.tolist(), strict=True):
            try:
                found.append(identifier(cell))
            except EcgevalError as error:
                raise self.error(line, error.cause, error.cure) from error
        return pd.Series(found, cells.index, dtype=TEXT)

    def entries(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Each row's line, and its cells by role."""
        columns = [self.cells[heading].tolist() for heading in self.roles.values()]
        for line, *cells in zip(self.cells.index.tolist(), *columns, strict=True):
            yield line, dict(zip(self.roles, cells, strict=True))

    @cached_property
    def others(self) -> pd.DataFrame:
        """The columns that have no role, as `boolean` labels, `float64` numbers or text."""
        rest = (heading for heading in self.cells if heading not in self.roles.values())
        return pd.DataFrame({name: typed(self.cells[name]) for name in rest}, self.cells.index)

    @property
    def uses(self) -> dict[str, str]:
        """For each heading, its role, or else its kind: `label`, `numeric` or `text`."""
        kinds = {str(heading): kind_of(column) for heading, column in self.others.items()}
        uses = kinds | {heading: role for role, heading in self.roles.items()}
        return {str(heading): uses[str(heading)] for heading in self.cells}

    def error(self, line: int, cause: str, cure: str | None = None) -> EcgevalError:
        return EcgevalError(f"line {line}: {cause}", source=self.path, cure=cure or "Correct it.")

    @contextmanager
    def blaming(self, line: int) -> Iterator[None]:
        """Name this table and line in any refusal."""
        try:
            yield
        except EcgevalError as error:
            raise self.error(line, error.cause, error.cure) from error


def read_user_table(
    path: Path,
    columns: Mapping[str, str] | None = None,
    roles: Roles = ROLES_WITHOUT_PATH,
    *,
    shows_percent: bool = False,
) -> UserTable:
    """Read a CSV, TSV, Excel or Parquet table, however it was saved.

    Args:
        path: The file.
        columns: The user's `--column` choices, as `{role: heading}`. An empty heading means that
            no column has the role.
        roles: The roles to look for, such as `{"question": "question prompt"}`.
        shows_percent: Read a workbook's 10% as `10%`, and not as the 0.1 that it stores.
    """
    columns = columns or {}
    check_columns(columns, roles)
    notes: list[str] = []
    with blaming(path):
        cells = read_cells(path, partial(count_roles, roles, columns), notes, shows_percent)
    return table_of(path, cells, columns, roles, notes)


def table_of(
    path: Path, cells: pd.DataFrame, columns: Mapping[str, str], roles: Roles, notes: list[str]
) -> UserTable:
    """As `read_user_table`, for cells that have been read."""
    headings = list(map(str, cells.columns))
    found = find_roles(headings, roles, columns)
    with blaming(path):
        check_found(columns, found, headings)
        if cells.empty:
            raise EcgevalError("lists no records", cure="Add a row for each ECG.")
    places: dict[str, int] = {}
    for place, heading in enumerate(headings):
        if heading in _UNNAMED and _is_filler(cells.iloc[:, place]):
            continue
        if heading in places:
            notes.append(f"the second column named {heading} is called {heading} ({place + 1}).")
        name = f"{heading or 'column'} ({place + 1})" if heading in ("", *places) else heading
        places[name] = place
        # pandas saves an index of ids with no heading.
        is_index = heading in _UNNAMED and cells.iloc[:, place].is_unique
        if is_index and "id" in roles and not {"id", "path", "picture"} & {*found, *columns}:
            found["id"] = place
    names = {place: name for name, place in places.items()}
    cells = cells.iloc[:, list(names)].set_axis(list(places), axis=1)
    by_role = {role: names[found[role]] for role in roles if role in found}
    others = [name for name in places if name not in by_role.values()]
    # Of the roles, only age shows the decimal mark: `1,2` may be two labels, and `1.1` an id.
    ages = [by_role["age"]] if "age" in by_role else []
    cells = with_plain_numbers(path, cells, others, ages, notes)
    notes += _spreadsheet_errors(UserTable(path, cells, by_role))
    return UserTable(path, cells, by_role, tuple(f"{path.name}: {note}" for note in notes))


def count_roles(roles: Roles, columns: Mapping[str, str], cells: list[str]) -> int:
    """How much a row looks like the header."""
    if sum(not cell[:1].isalpha() for cell in cells[:200]) == len(cells[:200]) and not columns:
        return 0  # Spares the rows of a signal the patterns.
    found = find_roles(cells[:200], roles, columns)
    return len(found) + len(found.keys() & columns.keys())


def describe_columns(name: str, uses: Mapping[str, str]) -> str:
    """One line that says which columns of a table are used, and which only when they are named."""

    def of_kind(kind: str) -> list[str]:
        return [heading for heading, use in uses.items() if use == kind]

    roles = [
        heading if heading.lower() == use else f"{heading} as {use}"
        for heading, use in uses.items()
        if use not in ("label", "numeric", "text")
    ]
    parts = {
        "Columns used": roles,
        "Labels": of_kind("label"),
        "Not used unless named, as a target or subgroup": of_kind("numeric"),
        "Not used unless named, as a subgroup": of_kind("text"),
    }
    told = (f"{title}: {some_of(names, 20)}." for title, names in parts.items() if names)
    return f"{name}: {' '.join(told)}"


def _is_filler(column: "pd.Series[str]") -> bool:
    """Whether a column with no heading is empty, or only counts the rows."""
    cells = column.tolist()
    counts = (list(map(str, range(start, start + len(cells)))) for start in (0, 1))
    return not any(cells) or cells in counts


def _spreadsheet_errors(table: UserTable) -> Iterator[str]:
    """A broken cell is refused in a column that has a role, and is unknown in any other."""
    for heading, column in table.cells.items():
        broken = column[column.isin(SPREADSHEET_ERRORS)]
        if broken.empty:
            continue
        is_formula = broken.iloc[0] == NO_VALUE
        what = "a formula with no stored value" if is_formula else f"the error {broken.iloc[0]}"
        cure = "Open the workbook in Excel and save it again." if is_formula else "Correct it."
        if heading in table.roles.values():
            raise table.error(broken.index[0], f"{heading} holds {what}", cure)
        yield (
            f"line {broken.index[0]}: {heading} holds {what}, so it is unknown in "
            f"{counted(len(broken), 'row')}. {cure}"
        )
