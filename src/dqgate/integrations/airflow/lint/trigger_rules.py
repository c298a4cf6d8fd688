"""Airflow's trigger rules: whether a task runs, given the states of its parents."""

RAN = "ran"
FAILED = "failed"  # which includes upstream_failed
SKIPPED = "skipped"

# With these rules, a task does not wait for every parent.
EAGER_RULES = ("always", "one_success", "one_failed", "one_done")


def triggered_state(rule: str, parents: list[str]) -> str:
    """Returns RAN if the rule starts the task, and otherwise the state that it gets."""
    if not parents or rule in ("all_done", "always"):
        return RAN
    ran = RAN in parents
    failed = FAILED in parents
    skipped = SKIPPED in parents
    stopped = FAILED if failed else SKIPPED
    # For each rule: whether the task runs, and its state if it does not.
    all_success = (not (failed or skipped), stopped)
    runs, otherwise = {
        "none_failed": (not failed, FAILED),
        "none_failed_min_one_success": (ran and not failed, stopped),
        "none_skipped": (not skipped, SKIPPED),
        "one_success": (ran, stopped),
        "one_failed": (failed, SKIPPED),
        "one_done": (ran or failed, SKIPPED),
        "all_failed": (not (ran or skipped), SKIPPED),
        "all_skipped": (not (ran or failed), SKIPPED),
        "all_done_min_one_success": (ran and not skipped, SKIPPED if skipped else FAILED),
    }.get(rule, all_success)
    return RAN if runs else otherwise
