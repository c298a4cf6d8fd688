"""A suite's defaults for its checks against history."""

from decimal import Decimal
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from dqgate.checks.model import Model


def _without_sign(share: object) -> object:
    return share.removesuffix("%").strip() if isinstance(share, str) else share


Percent = Annotated[Decimal, BeforeValidator(_without_sign)]


class PsiThresholds(Model):
    green: float = Field(default=0.1, gt=0)
    yellow: float = Field(default=0.25, gt=0, description="Also the default of max_psi.")
    red: float = Field(default=0.5, gt=0, allow_inf_nan=False)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if not self.green <= self.yellow <= self.red:
            raise ValueError("green, yellow and red must rise in that order")
        return self

    def band(self, psi: float) -> str:
        ends = {"green": self.green, "yellow": self.yellow, "red": self.red}
        return next((name for name, end in ends.items() if psi <= end), "severe")


class VolumeThresholds(Model):
    max_daily_change_pct: Percent = Field(default=Decimal(30), ge=0, le=10**9)
    max_weekly_change_pct: Percent = Field(default=Decimal(50), ge=0, le=10**9)


class NullRateThresholds(Model):
    max_increase_pct: Percent = Field(default=Decimal(5), ge=0, le=100)


class DriftConfig(Model):
    psi_thresholds: PsiThresholds = PsiThresholds.model_construct()
    volume_thresholds: VolumeThresholds = VolumeThresholds.model_construct()
    null_rate_thresholds: NullRateThresholds = NullRateThresholds.model_construct()


DEFAULTS = DriftConfig.model_construct()
