"""The review queue's routes."""

from starlette.routing import Route

from kbsparql.server.service import Service


def routes(service: Service) -> list[Route]:
    return []
