from itertools import islice
from math import inf

from chatbot.bench import crowd
from chatbot.bench.scale import enlarged
from kg.plan.planner import Planner


def test_a_small_crowd_on_a_real_server_gets_no_error_and_no_one_elses_text(bot, tmp_path):
    rows = dict(crowd.report(tmp_path, visitors=4, seconds=8, typing=1))
    assert int(rows["Turns"].split()[0]) >= 4
    assert rows["Errors"] == rows["Answers meant for another visitor"] == "0"
    assert rows["Conversations stored otherwise than their visitor saw them"] == "0"
    assert "95th-percentile wait over a lone turn" in rows


def test_visitors_start_at_different_times_and_then_type_for_about_the_time_given():
    firsts, *later = zip(*(islice(crowd.pauses(15, inf, n), 4) for n in range(50)), strict=True)
    assert min(firsts) < 3 < 12 < max(firsts) < 15
    assert all(7.5 <= min(pauses) < 10 < 20 < max(pauses) <= 22.5 for pauses in later)


def test_an_enlarged_graph_is_one_graph_and_not_separate_copies(bot, graph):
    double = enlarged(graph, 2)
    assert len(double.concepts) == 2 * len(graph.concepts)
    assert len(double.table) == 2 * len(graph.table)
    assert not Planner(double, bot.encoder).plan({"dog 0": 0}, "volcano 1").fresh
