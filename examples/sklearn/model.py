"""A pipeline that predicts the progress of diabetes a year after ten measurements were taken."""

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import GradientBoostingRegressor, VotingRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

# How many of the measurements to keep, the most correlated first.
FEATURES = 10  # maze: 3..10 @features

# Whether to fit the square root of the target, which is skewed.
SQRT_TARGET = False  # maze: False | True @target

# The boosted trees, starting from scikit-learn's defaults.
TREES = 100  # maze: 20..200 log @hyperparameters
LEARNING_RATE = 0.1  # maze: 0.01..0.3 log @hyperparameters
DEPTH = 3  # maze: 1..5 @hyperparameters

# What keeps the trees from memorising the patients.
MIN_LEAF = 1  # maze: 1..60 log @regularization
SUBSAMPLE = 1.0  # maze: 0.3..1.0 @regularization

# A second model to blend with the trees, and its share of the prediction.
PARTNER = "knn"  # maze: "knn" | "ridge" | "svr" @ensemble
PARTNER_WEIGHT = 0.0  # maze: 0.0..1.0 @ensemble


def build() -> BaseEstimator:
    trees = GradientBoostingRegressor(
        n_estimators=TREES,
        learning_rate=LEARNING_RATE,
        max_depth=DEPTH,
        min_samples_leaf=MIN_LEAF,
        subsample=SUBSAMPLE,
        random_state=0,
    )
    partners = {"knn": KNeighborsRegressor(n_neighbors=15), "ridge": Ridge(), "svr": SVR(C=0.5, gamma=0.03)}
    # The settings of the support vector machine assume a target of unit variance.
    partner = TransformedTargetRegressor(partners[PARTNER], transformer=StandardScaler())
    blend = VotingRegressor([("trees", trees), ("partner", partner)], weights=[1 - PARTNER_WEIGHT, PARTNER_WEIGHT])
    pipeline = make_pipeline(StandardScaler(), SelectKBest(f_regression, k=FEATURES), blend)
    return TransformedTargetRegressor(pipeline, func=np.sqrt, inverse_func=np.square) if SQRT_TARGET else pipeline
