"""Which redirects are followed. Every request holds the key, so none may leave its origin."""

import httpx

MAX_REDIRECTS = 5
# After a 302 or 303 the write may have been done, or a login page may pass for its reply.
REPEAT_THE_REQUEST = (301, 307, 308)


def destination(response: httpx.Response) -> httpx.URL | None:
    """Where to send the same request again, if anywhere."""
    if response.next_request is None:
        return None
    if response.request.method != "GET" and response.status_code not in REPEAT_THE_REQUEST:
        return None
    here, there = response.request.url, response.next_request.url
    # Behind a proxy that does TLS, a server takes its own address for http. We stay on https.
    if (here.scheme, there.scheme) == ("https", "http"):
        there = there.copy_with(scheme="https")
    if (here.scheme, here.host, here.port) != (there.scheme, there.host, there.port):
        return None
    return here.copy_with(raw_path=there.raw_path)


def named_target(response: httpx.Response) -> str:
    """For a message. The query is left out, as a login page's often holds a token."""
    if response.next_request is None:
        return ""
    return f"to {response.next_request.url.copy_with(query=None, fragment=None, userinfo=b'')}"
