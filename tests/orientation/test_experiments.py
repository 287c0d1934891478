from collections import Counter

from carview.orientation.experiments import CELLS, FIGURES, Cell, compare, figures_of


def test_the_grids_hold_the_papers_tables():
    assert (Counter(figure.table for figure in FIGURES), len(CELLS)) == ({1: 6, 2: 12, 3: 12, 5: 6}, 24)
    best = min((figure for figure in figures_of([3]) if figure.metric == "cmae"), key=lambda each: each.published)
    assert (best.cell.key, best.published) == ("multi_task-convnext-imagenet-weak", 3.39)


def test_an_evaluation_set_stands_beside_the_papers_only_if_it_has_its_name():
    cell = Cell("multi_task", "swin", "imagenet")
    scores = {"test": {"cmae": 1}, "evaluation/My Stanford": {"cmae": 2}, "evaluation/street": {"cmae": 3}}
    rows = compare([figure for figure in figures_of([5]) if figure.cell == cell], {cell: scores})
    assert [(row["set"], row["ours"], row["paper"]) for row in rows] == [
        ("evaluation/My Stanford", 2, 12.12),
        ("autovit", None, 5.15),
        ("evaluation/street", 3, None),
    ]
