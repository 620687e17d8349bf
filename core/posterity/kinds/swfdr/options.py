"""The options of the kind `swfdr`, and the model that they choose."""

from typing import Annotated, Any, Literal, Self, TypeAlias

import pandas as pd
from pydantic import Field, model_validator

from posterity.methods.swfdr import beta_uniform, normal
from posterity.methods.swfdr.mixture import Likelihood
from posterity.methods.swfdr.reports import Reports
from posterity.methods.swfdr.resampling import DEFAULT_RESAMPLES, FEWEST_RESAMPLES
from posterity.options import COMMA_SEPARATED, RARE, FileParameters, Pairs, Seed

Fit: TypeAlias = beta_uniform.SwfdrResult | normal.NormalSwfdrResult


class SwfdrParameters(FileParameters):
    model: Literal["beta-uniform", "normal"] = "beta-uniform"
    """What counts as false: `beta-uniform` counts results with no effect at all, and `normal`
    those from studies with power below 50%."""
    by: str | None = None
    """Also give an estimate for each `journal` or `year`, or each value of a table's column."""
    likelihood: Likelihood = "conditioned"
    """For `beta-uniform`. `published` reproduces Jager and Leek's, which rounding biases low."""
    window: Annotated[tuple[float, ...], COMMA_SEPARATED] = Field(
        default=normal.DEFAULT_WINDOW, min_length=2, max_length=2
    )
    """For `normal`: the range of nonsignificant P-values to fit, as in 0.1,0.9."""
    level: float = Field(default=0.95, ge=0.5, le=0.999)
    """The confidence level of the intervals."""
    resamples: Annotated[int, RARE] = Field(
        default=DEFAULT_RESAMPLES, ge=FEWEST_RESAMPLES, le=10_000
    )
    """How many times to resample the papers for an interval."""
    seed: Annotated[Seed, RARE] = 0
    """Where the resampling starts. The same seed gives the same intervals."""
    column: Annotated[Pairs, RARE] = Field(default={})
    """Which of a table's columns holds what, where it is not the usual, as in p=PVAL or id=Paper.
    Others are abstract, censored, relation, journal and year. A bare id= means none."""

    @model_validator(mode="after")
    def _options_fit_the_model(self) -> Self:
        if self.model == "normal" and self.likelihood != "conditioned":
            raise ValueError("likelihood is for the model 'beta-uniform' alone")
        if self.model != "normal" and self.window != normal.DEFAULT_WINDOW:
            raise ValueError("window is for the model 'normal' alone")
        normal.window_in_hundredths(self.ends)
        return self

    @property
    def ends(self) -> tuple[float, float]:
        return self.window[0], self.window[1]

    def fit(self, reports: Reports) -> Fit:
        """Fit the chosen model."""
        interval: dict[str, Any] = self.model_dump(include={"level", "resamples", "seed"})
        if self.model == "normal":
            return normal.swfdr_normal(reports, window=self.ends, **interval)
        return beta_uniform.swfdr(reports, likelihood=self.likelihood, **interval)

    def left_out(self, reports: Reports) -> "pd.Categorical[str]":
        """Return why the chosen model does not fit each report."""
        if self.model == "normal":
            return normal.left_out(reports, self.ends)
        return beta_uniform.left_out(reports, self.likelihood)
