"""The pages of one run."""

from fastapi import APIRouter

from dqgate.web.pages.run import changes, lost, rows, summary

router = APIRouter()
for _module in (summary, rows, changes, lost):
    router.include_router(_module.router)
