"""Prints the cross-validated error of model.py on scikit-learn's diabetes data. Workers may not edit this file."""

from sklearn.datasets import load_diabetes
from sklearn.model_selection import KFold, cross_val_score

# isort: split
import model


def main() -> None:
    measurements, progress = load_diabetes(return_X_y=True)
    # Fixed folds, so that two scores differ only because the models do.
    folds = KFold(n_splits=5, shuffle=True, random_state=0)
    scores = cross_val_score(
        model.build(), measurements, progress, cv=folds, scoring="neg_root_mean_squared_error", error_score="raise"
    )
    print(f"METRIC rmse={-scores.mean():.4f}")


if __name__ == "__main__":
    main()
