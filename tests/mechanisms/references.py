"""Real data sets, and reference implementations with scikit-learn and DoWhy."""

import numpy as np
import pandas as pd
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyRegressor
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import graph_accessor as ga
from tests.mechanisms.models import build_earnings_graph
from tests.support import get_shared_path


def load_sachs():
    """Return the consensus graph and the continuous data of Sachs et al. (2005)."""
    data = pd.read_csv(get_shared_path("sachs/sachs.2005.continuous.txt"), sep="\t")
    return ga.read(get_shared_path("sachs/sachs.2005.ground.truth.graph.txt")), data


def load_lalonde():
    """Return a graph and the data of LaLonde's job training study."""
    data = pd.read_csv(get_shared_path("tables/lalonde.csv"))
    return build_earnings_graph(data), data


def load_uci_table(name):
    """Return the graph in which all other columns cause the last, and the UCI data set `name`."""
    data = pd.read_csv(get_shared_path(f"tables/{name}.txt"), sep="\t")
    # The files are in the order of the experiments, and the reference uses shuffled folds.
    data = data.sample(frac=1, random_state=0, ignore_index=True)
    *features, target = data.columns
    return ga.graph([(feature, target) for feature in features]), data


def run_mlp_reference(graph, data):
    """Fit every full and reduced model as Tetrad would, and return the mean held-out R²."""
    network = MLPRegressor(
        hidden_layer_sizes=(48,),
        activation="tanh",
        learning_rate_init=0.01,
        early_stopping=True,
        max_iter=200,
        random_state=0,
    )
    model = TransformedTargetRegressor(
        make_pipeline(StandardScaler(), network), transformer=StandardScaler()
    )
    cv = KFold(5, shuffle=True, random_state=0)

    def compute_r2(child, parents):
        y = data[child].to_numpy(float)
        if len(parents):
            x = pd.get_dummies(data[parents]).to_numpy(float)
            predictions = cross_val_predict(model, x, y, cv=cv)
        else:
            predictions = cross_val_predict(DummyRegressor(), data[[child]], y, cv=cv)
        return 1 - np.mean((y - predictions) ** 2) / y.var()

    r2_values = []
    for child in graph.columns[graph.any()]:
        parents = graph.index[graph[child] != 0]
        r2_values.append(compute_r2(child, parents))
        for parent in parents:
            # The reduced models count only toward the run time.
            compute_r2(child, parents.drop(parent))
    return np.mean(r2_values)


def fit_dowhy_model(graph, data, *, linear=False):
    """Return DoWhy's fitted causal model, with `linear` or automatically selected mechanisms."""
    from dowhy import gcm

    gcm.config.disable_progress_bars()
    gcm.util.general.set_random_seed(0)
    model = gcm.StructuralCausalModel(graph.causal.to_networkx())
    if linear:
        for child in graph.columns[graph.any()]:
            mechanism = gcm.AdditiveNoiseModel(gcm.ml.create_linear_regressor())
            model.set_causal_mechanism(child, mechanism)
    gcm.auto.assign_causal_mechanisms(model, data)
    gcm.fit(model, data)
    return model
