"""Connections by the environment's proxy and certificate settings, with messages that name those."""

import os
from urllib.request import getproxies, proxy_bypass

import httpx
from socksio import SOCKSError

from crm.errors import CrmError


class EnvironmentTransport(httpx.BaseTransport):
    """Chooses each request's proxy as `urllib` does. httpx's own way fails on IPv6 ranges in `no_proxy`."""

    def __init__(self) -> None:
        self._by_proxy: dict[str | None, httpx.HTTPTransport] = {}

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        proxies, url = getproxies(), request.url
        scheme = url.scheme if url.scheme in proxies else "all"
        direct = scheme not in proxies or proxy_bypass(url.host) or proxy_bypass(url.netloc.decode())
        proxy, setting = None if direct else proxies[scheme], f"the proxy in {scheme}_proxy"
        if proxy not in self._by_proxy:
            self._by_proxy[proxy] = _transport(proxy, setting)
        try:
            return self._by_proxy[proxy].handle_request(request)
        except SOCKSError as error:
            raise CrmError(f"{setting} does not answer as a SOCKS 5 proxy does") from error
        except httpx.ProxyError as error:
            if str(error).startswith("5"):  # the proxy could not reach the server, which may pass
                raise
            raise CrmError(f"{setting} refused ({error})") from error
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise CrmError(
                    f"the server's certificate is not trusted ({error}). If your network inspects "
                    "traffic, SSL_CERT_FILE must name a file with its certificate"
                ) from error
            if proxy:
                raise httpx.ConnectError(f"no connection through {setting} ({error})") from error
            raise

    def close(self) -> None:
        while self._by_proxy:
            self._by_proxy.popitem()[1].close()


def _transport(proxy: str | None, setting: str) -> httpx.HTTPTransport:
    try:
        certificates = httpx.create_ssl_context()
    except OSError as error:
        raise CrmError(
            f"no certificates can be read from SSL_CERT_FILE, which is {os.environ.get('SSL_CERT_FILE')!r} "
            f"({error.strerror}). Correct it, or unset it"
        ) from error
    if proxy:
        proxy = proxy.replace("socks://", "socks5://") if "://" in proxy else f"http://{proxy}"
    try:
        return httpx.HTTPTransport(certificates, proxy=proxy)
    except (ValueError, httpx.InvalidURL):  # whose text could show a password
        raise CrmError(
            f"{setting} is not an address that starts with http://, https:// or socks5://"
        ) from None
