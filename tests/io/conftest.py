import pytest

from ergode.io import read_edges


@pytest.fixture
def read(tmp_path):
    """`read_edges` on the content of a file, and of a node table."""

    def save(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def read(content, *, nodes=None, **options):
        nodes = save("nodes.csv", nodes) if isinstance(nodes, str | bytes) else nodes
        return read_edges(save("it's edges[1].txt", content), nodes=nodes, **options)

    return read
