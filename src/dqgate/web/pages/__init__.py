"""The pages of the review site."""

from fastapi import APIRouter

from dqgate.web.pages import (
    changes,
    dataset,
    decisions,
    lost,
    overview,
    queue,
    rendering,
    rows,
    run,
    run_list,
    waivers,
)

router = APIRouter(include_in_schema=False)
for _module in (
    changes,
    dataset,
    decisions,
    lost,
    overview,
    queue,
    rendering,
    rows,
    run,
    run_list,
    waivers,
):
    router.include_router(_module.router)
