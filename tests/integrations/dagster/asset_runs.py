"""Runs an asset, its checks and a consumer with Dagster's own executor."""

import json

import dagster as dg

from dqgate.integrations.dagster import quality_checks
from support import rule, suite, write

SUITE = suite(
    rule("close_positive"),
    rule("row_count", "two rows", {"severity": "WARNING"}, min=2),
    rule("volume_change"),
)
GOOD, FEW, BAD = "close / 1 / 2", "close / 1", "close / 1 / -2"
DAYS = dg.DailyPartitionsDefinition(start_date="2025-01-01")
DAY = "2026-02-12"


def project(**datasets):
    """Writes a project whose datasets all have `SUITE`."""
    write("suite.yaml", json.dumps(SUITE))
    listed = {name: {"suite": "suite.yaml"} | settings for name, settings in datasets.items()}
    write("dqgate.yaml", json.dumps({"datasets": listed}))


def pipeline(partitions=DAYS, value=None, **keywords):
    @dg.asset(partitions_def=partitions)
    def prices():
        return value

    @dg.asset(partitions_def=partitions)
    def features(prices):
        return prices

    return [prices, quality_checks(prices, **keywords), features]


class Finished:
    def __init__(self, instance, assets, key=DAY, **options):
        self.result = dg.materialize(
            assets, instance=instance, partition_key=key, raise_on_error=False, **options
        )
        self.checks = {one.check_name: one for one in self.result.get_asset_check_evaluations()}
        made = self.result.get_asset_materialization_events()
        self.flowed = dg.AssetKey("features") in [event.asset_key for event in made]
        errors = [event.step_failure_data.error for event in self.result.get_step_failure_events()]
        self.error = "".join(error.message for error in errors)
        self.retries = sum(event.is_step_up_for_retry for event in self.result.all_events)

    @property
    def failed(self):
        """The severity of each failed check."""
        return {name: one.severity.value for name, one in self.checks.items() if not one.passed}

    def fact(self, name):
        return self.checks["dqgate_released"].metadata[name].value
