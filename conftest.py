import matplotlib
import numpy as np
import pandas as pd
import pytest

import graph_accessor as ga

matplotlib.use("Agg")


@pytest.fixture(autouse=True)
def _populate_doctest_namespace(doctest_namespace):
    doctest_namespace.update(ga=ga, np=np, pd=pd)


@pytest.fixture(autouse=True)
def _close_figures():
    import matplotlib.pyplot as plt

    yield
    plt.close("all")
