"""The application: the pages and the API behind one guard."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI

from dqgate.gate.service import GateService
from dqgate.gate.views.bad_rows import BadRowCache
from dqgate.gate.views.changed_rows import ChangeCache
from dqgate.version import __version__
from dqgate.web import api, monitoring, pages, waivers_api
from dqgate.web.access import Access
from dqgate.web.guard import Guard
from dqgate.web.refusals import EXPECTED_ERRORS, refusal


def create_app(gate: GateService, access: Access) -> FastAPI:
    app = FastAPI(
        title="dqgate",
        version=__version__,
        openapi_url="/api/openapi.json",
        docs_url=None,  # Both viewers of the API would load scripts from another site.
        redoc_url=None,
        redirect_slashes=False,
        lifespan=_clearing_caches,
        generate_unique_id_function=lambda route: route.name,
        # A sign-in link holds a token, and an exception may hold data.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.gate = gate
    app.state.access = access
    app.state.bad_rows = BadRowCache(gate.context)
    app.state.changes = ChangeCache(gate.context)
    for router in (api.router, waivers_api.router, monitoring.router, pages.router):
        app.include_router(router)
    for kind in EXPECTED_ERRORS:
        app.add_exception_handler(kind, refusal)
    app.add_middleware(Guard, access=access, base_url=gate.context.project.review_site())
    return app


@asynccontextmanager
async def _clearing_caches(app: FastAPI) -> AsyncIterator[None]:
    """Deletes the caches' files at the end. A server that ends by a signal runs no finalizer."""
    try:
        yield
    finally:
        app.state.bad_rows.clear()
        app.state.changes.clear()
