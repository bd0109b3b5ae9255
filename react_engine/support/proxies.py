"""Proxy settings from the environment, for the HTTP clients."""

from __future__ import annotations

from typing import Any
from urllib.request import getproxies, proxy_bypass

import httpx2


def has_socks_proxy() -> bool:
    return any(url.lower().startswith("socks") for scheme, url in getproxies().items() if scheme != "no")


def get_proxy_options(is_async: bool = False) -> dict[str, Any]:
    """Return the arguments that an `httpx2` client needs for the environment's proxies.

    GNOME and Clash export `socks://`, meaning SOCKS5. `httpx2` rejects that scheme even for a host in NO_PROXY.
    """
    proxies = getproxies()
    if not any(url.startswith("socks://") for url in proxies.values()):
        return {}
    return {"transport": _AsyncProxyRouter(proxies) if is_async else _ProxyRouter(proxies)}


def _select_proxy(proxies: dict[str, str], url: httpx2.URL) -> str | None:
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(url.netloc.decode()):
        return None
    return proxy.replace("socks://", "socks5://", 1) if "://" in proxy else f"http://{proxy}"


class _ProxyRouter(httpx2.BaseTransport):
    def __init__(self, proxies: dict[str, str]) -> None:
        self._proxies = proxies
        self._transports: dict[str | None, httpx2.HTTPTransport] = {}

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        proxy = _select_proxy(self._proxies, request.url)
        if proxy not in self._transports:
            self._transports.setdefault(proxy, httpx2.HTTPTransport(proxy=proxy))
        return self._transports[proxy].handle_request(request)

    def close(self) -> None:
        for transport in self._transports.values():
            transport.close()


class _AsyncProxyRouter(httpx2.AsyncBaseTransport):
    def __init__(self, proxies: dict[str, str]) -> None:
        self._proxies = proxies
        self._transports: dict[str | None, httpx2.AsyncHTTPTransport] = {}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        proxy = _select_proxy(self._proxies, request.url)
        if proxy not in self._transports:
            self._transports[proxy] = httpx2.AsyncHTTPTransport(proxy=proxy)
        return await self._transports[proxy].handle_async_request(request)

    async def aclose(self) -> None:
        for transport in self._transports.values():
            await transport.aclose()
