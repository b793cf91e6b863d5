import pytest
import torch

# Tiny models gain nothing from threads, and lose much to them on a busy machine.
torch.set_num_threads(1)


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent.name == "workflow":
            item.add_marker(pytest.mark.slow)
