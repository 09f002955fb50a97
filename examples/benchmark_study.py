"""A benchmark on 40 random problems. Put your own algorithms, from data to a graph, in the dict."""

import graph_accessor as ga

NOISES = ["gaussian", "uniform"]


def main(algorithms):
    problems = ga.problems(nodes=[5, 10], rows=[200, 2000], noise=NOISES, repeats=5)
    study = ga.benchmark(algorithms, problems, timeout=600, store="output/study")
    study.plot(x="rows", save="output/benchmark.png")
    study.rank().plot(save="output/ranking.png")
    print(study, study.to_latex(by="rows"), sep="\n\n")
    return study


if __name__ == "__main__":
    main({"correlation": lambda data: data.corr().abs() > 0.55})
