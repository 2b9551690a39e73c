"""Prints scikit-learn's copy of the diabetes table of Efron, Hastie, Johnstone and Tibshirani."""

from sklearn.datasets import load_diabetes


def main() -> None:
    diabetes = load_diabetes(scaled=False)
    print(*diabetes.feature_names, "y", sep=",")
    for row, target in zip(diabetes.data, diabetes.target, strict=True):
        print(*row, target, sep=",")


if __name__ == "__main__":
    main()
