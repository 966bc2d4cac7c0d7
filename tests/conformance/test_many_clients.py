import pytest

from conformance import many_clients


@pytest.mark.thorough
def test_clients_that_are_killed_lose_no_committed_row(tmp_path):
    verdict = many_clients.run(tmp_path, clients=4, seconds=1.5)
    assert verdict.killed > 0
    assert verdict.holds, verdict
