"""The pages of one dataset."""

from fastapi import APIRouter

from dqgate.web.pages.dataset import check, date, summary

router = APIRouter()
for _module in (summary, check, date):
    router.include_router(_module.router)
