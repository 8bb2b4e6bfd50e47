import pytest

from schemawright.providers.mcp_address import address_of

SECRET = "s3cret-0123456789abcdef"


@pytest.mark.parametrize(
    "server",
    [
        f"http://127.0.0.1/mcp?a=1&k={SECRET}",
        f"http://me:{SECRET}@127.0.0.1/mcp",
        f"http://{SECRET}@127.0.0.1/mcp",
        f"http://127.0.0.1/s/{SECRET}/mcp",
        f"http://127.0.0.1/mcp?k={SECRET.replace('-', '%2D')}",
        f"ANY={SECRET} server",
        f"env ANY={SECRET} server",
        f"server --api-key {SECRET}",
        f"server --api-key={SECRET}",
        f"server --header 'Authorization: Bearer {SECRET}'",
        f"DATABASE=postgres://me:{SECRET}@db/shop server",
    ],
)
def test_a_secret_anywhere_in_an_address_is_masked(server):
    address = address_of(server)
    assert address.mask_error(f"{SECRET} is wrong") == "[key] is wrong"
    assert SECRET not in address.label + repr(address)


def test_a_result_loses_credentials_and_keeps_other_settings():
    address = address_of(f"ROOT=/srv/shop-data API_TOKEN={SECRET} DEBUG=1 server")
    assert address.mask_result(f"/srv/shop-data/a {SECRET}") == "/srv/shop-data/a [key]"
    assert address.mask_error("line 12") == "line 12"
