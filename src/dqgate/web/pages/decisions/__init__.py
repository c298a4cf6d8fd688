"""The routes that record what a person decides. No other route of the pages changes anything."""

from fastapi import APIRouter

from dqgate.web.pages.decisions import alarms, runs, targets, waivers

router = APIRouter()
for _module in (alarms, runs, targets, waivers):
    router.include_router(_module.router)
