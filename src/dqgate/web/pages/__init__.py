"""The pages of the review site."""

from fastapi import APIRouter

from dqgate.web.pages import dataset, overview, rendering, rows, run
from dqgate.web.pages.rendering import error_page, status_of

__all__ = ["error_page", "router", "status_of"]

router = APIRouter(include_in_schema=False)
for _module in (rendering, overview, dataset, run, rows):
    router.include_router(_module.router)
