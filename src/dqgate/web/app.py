"""The application: the pages and the API behind one guard."""

from fastapi import FastAPI

from dqgate.gate.gate import Gate
from dqgate.web import pages
from dqgate.web.access import Access
from dqgate.web.guard import Guard


def create_app(gate: Gate, access: Access) -> FastAPI:
    app = FastAPI(docs_url=None, redoc_url=None, openapi_url=None)
    app.state.gate = gate
    app.include_router(pages.router)
    app.add_middleware(Guard, access=access, hosts=access.hosts, https=False)
    return app
