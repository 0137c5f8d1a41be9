"""A grade's proof stress and tensile strength against temperature, from a small table."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from steelflow.arrays import Bools, Floats
from steelflow.errors import InputError
from steelflow.steel.names import TEMPERATURE
from steelflow.tables.columns import column_in, only_column
from steelflow.tables.files import Source, read_sheet
from steelflow.tables.headers import parse_header, words

_ROUNDING = 0.5  # K: tables give 600 °C as 873 K
_PROOF = r"yield|proof|\b(ys|s ?y|re[hl]?|rp ?0? ?2)\b|dehngrenze|streckgrenze|屈服"
_ULTIMATE = r"tensile|ultimate|\b(u?ts|s ?u|rm)\b|zugfestigkeit|抗拉"


@dataclass(frozen=True)
class Tensile:
    """Arrays by rising temperature, in K and MPa. A strength is NaN where the table does not give it."""

    kelvin: Floats
    proof: Floats
    ultimate: Floats

    def at(self, kelvin: Floats, *, hold: bool = False) -> tuple[Floats, Floats]:
        """Interpolate the proof stress and tensile strength. Beyond the table: NaN, or `hold` its ends."""

        def along(values: Floats) -> Floats:
            given = self.kelvin[~np.isnan(values)]
            if not len(given):
                return np.full(np.shape(kelvin), np.nan)
            inside = (kelvin >= given[0] - _ROUNDING) & (kelvin <= given[-1] + _ROUNDING)
            return np.where(inside | hold, np.interp(kelvin, given, values[~np.isnan(values)]), np.nan)

        return along(self.proof), along(self.ultimate)

    def ends_below(self, kelvin: Floats) -> Bools:
        """Tell where a temperature is above the last at which one of the strengths is given."""
        ends = [self.kelvin[~np.isnan(values)][-1] for values in self.having(self.proof, self.ultimate)]
        return np.asarray(kelvin > min(ends) + _ROUNDING)

    def having[T](self, for_proof: T, for_ultimate: T) -> list[T]:
        """Return those of two things whose strength the table gives."""
        pairs = (for_proof, self.proof), (for_ultimate, self.ultimate)
        return [thing for thing, values in pairs if not np.isnan(values).all()]


def read_tensile(source: Source) -> Tensile:
    """Read a temperature and a proof stress, a tensile strength or both. Repeated tests are averaged."""
    sheet = read_sheet(source)
    headers = [parse_header(text) for text in sheet.headers]
    temperature = only_column(sheet, [h for h in headers if h.meaning == TEMPERATURE], "temperature")
    kelvin = column_in(sheet, temperature, "K")
    sheet.refuse(temperature.text, np.isnan(kelvin), "is not a temperature. Give one, or delete the row.")
    proofs = [h for h in headers if re.search(_PROOF, words(h.stem))]
    ultimates = [h for h in headers if h not in proofs and re.search(_ULTIMATE, words(h.stem))]
    strengths = np.full((len(sheet), 2), np.nan)
    for place, (name, found) in enumerate({"proof stress": proofs, "tensile strength": ultimates}.items()):
        if found:
            strengths[:, place] = column_in(sheet, only_column(sheet, found, name), "MPa")
            impossible = (strengths[:, place] <= 0) | (strengths[:, place] > 5000)
            sheet.refuse(found[0].text, impossible, f"is not the {name} of a steel. Correct it or its unit.")
    if np.isnan(strengths).all():
        raise InputError(f"{sheet.source} has no strengths. Add 'Rp0.2 (MPa)', 'Rm (MPa)' or both.")
    if proofs:
        sheet.refuse(proofs[0].text, strengths[:, 0] > strengths[:, 1], "is above the tensile strength.")
    means = pd.DataFrame(strengths).groupby(kelvin).mean()
    return Tensile(means.index.to_numpy(), *means.to_numpy().T)
