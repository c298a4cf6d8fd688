"""The pages of the review site."""

from fastapi import APIRouter

from dqgate.web.pages import dataset, decisions, overview, queue, rendering, run, run_list, waivers

router = APIRouter(include_in_schema=False)
for _module in (dataset, decisions, overview, queue, rendering, run, run_list, waivers):
    router.include_router(_module.router)
