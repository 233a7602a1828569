import networkx as nx

from kg.triple import Triple
from kg.view import EXPLORED, ROW, Move, Walk, add_explored, plan_network

PARK = Triple("dog", "AtLocation", "park")
ROUTES = [["dog", "park", "hiking", "mountain", "volcano"], ["dog", "beach", "island", "volcano"]]


def places(network):
    return {node["id"]: (node["x"], node["y"]) for node in network.nodes}


def test_a_stored_route_that_misses_the_keyword_is_left_out():
    for route in ([], ["Park", "volcano"]):
        network = plan_network([Move("dog", "park", PARK)], [route], [], "volcano")
        assert [*places(network)] == ["dog", "park"]


def test_a_step_from_a_concept_to_itself_has_no_line():
    answer, lost = Walk("dog", [Triple("dog", "IsA", "dog")]), [frozenset(["dog"])]
    network = plan_network([Move(None, "park", None)], [["park"] * 2], [], "tea", (), lost, answer)
    assert network.edges == []


def test_each_concept_has_its_role_and_links_their_relation():
    network = plan_network([Move("dog", "park", PARK)], ROUTES, [PARK], "volcano")
    assert {node["id"]: node["role"] for node in network.nodes} == {
        "dog": "heard",
        "park": "said",
        "hiking": "ahead",
        "mountain": "ahead",
        "volcano": "target",
        "beach": "other",
        "island": "other",
    }
    assert network.edges[0]["label"] == "is found at"
    assert len(set(places(network).values())) == len(network.nodes)


def test_an_alternative_that_would_cut_across_the_plan_is_left_out():
    routes = [*ROUTES, ["dog", "boat", "island", "volcano"]]
    assert "boat" not in places(plan_network([Move("dog", "park", PARK)], routes, [], "volcano"))


def test_following_the_plan_moves_nothing():
    first = Move("dog", "park", PARK)
    before = places(plan_network([first], ROUTES, [], "volcano"))
    after = places(
        plan_network([first, Move("park", "hiking", None)], [ROUTES[0][1:]], [], "volcano")
    )
    assert after.items() <= before.items()


def lines(network):
    concepts = {node["id"]: node["concept"] for node in network.nodes}
    return [(concepts[e["from"]], concepts[e["to"]], e["role"]) for e in network.edges]


def test_only_steps_that_were_taken_are_drawn_and_a_concept_that_returns_is_drawn_again():
    steps = [("cat", "pet"), ("car", "road"), ("pizza", "food"), ("cat", "dog")]
    network = plan_network([Move(*step, None) for step in steps], [["cat", "dog"]], [], "dog")
    assert lines(network) == [(*step, "said") for step in steps]
    at = places(network)
    assert all(0 < at[edge["to"]][1] - at[edge["from"]][1] <= ROW for edge in network.edges)


def test_the_way_runs_down_one_column_and_an_alternative_stands_level_with_it():
    moves = [Move("cat", "pet", None), Move("dog", "park", PARK)]
    at = places(network := plan_network(moves, ROUTES, [], "volcano"))
    way = [at[concept] for concept in ("cat", "pet", *ROUTES[0])]
    assert way == sorted(way)
    assert {x for x, _ in way} == {0}
    assert (at["beach"], at["island"]) == ((1, at["park"][1]), (1, at["hiking"][1]))
    assert [node["id"] for node in network.nodes if node["now"]] == ["park"]


def test_a_concept_that_returns_keeps_its_id_while_it_draws_nearer():
    moves, ahead = [Move("cat", "pet", None)], ["pet", "dog", "fur", "cat", "lion"]
    ids = []
    for step in (0, 1):
        moves.append(Move(*ahead[step : step + 2], None))
        ids.append(set(places(plan_network(moves, [ahead[step:]], [], "lion"))))
    assert ids[0] == ids[1]
    assert len(ids[0]) == 6


def test_an_old_step_bends_around_the_boxes_of_its_detour():
    network = plan_network([Move("dog", "park", PARK)], ROUTES, [], "volcano", ["dog", "volcano"])
    assert [(e["from"], e["to"]) for e in network.edges if e["curve"]] == [("dog", "volcano")]
    assert network.edges[-1]["curve"] == "bow"


def test_the_explored_graph_is_shared_among_the_boxes_and_repeats_none_of_them():
    network = plan_network([Move("dog", "park", PARK)], [["dog", "park"]], [], "park")
    graph = nx.Graph([("park", "parks"), ("park", "bites"), ("dog", "park")])
    graph.add_edges_from((box, f"{box}{n}") for box in ("dog", "park") for n in range(100))
    graph.add_edges_from((f"dog{n}", f"far{n}") for n in range(100))
    graph.add_edges_from([("dog", "leash"), ("park", "leash"), ("dog0", "leash")])
    add_explored(network, graph, barred=["bite"])
    explored = [node["id"] for node in network.nodes if node["role"] == "explored"]
    assert 30 < len(explored) <= EXPLORED
    assert not {"parks", "bites"} & {*explored}
    assert sum(name.startswith(("park", "leash")) for name in explored) == 13
    assert "far0" in explored
    assert {edge["to"] for edge in network.edges if edge["from"] == "leash"} >= {"dog", "park"}


def test_an_answers_ends_stand_side_by_side_under_the_plan():
    ends = ["milk", "ice", "salt", "honey"]
    facts = [Triple("cake", "SoldWith", "dog"), *(Triple("cake", "HasA", end) for end in ends)]
    plan = ([Move("dog", "park", PARK)], ROUTES, [PARK], "volcano")
    before, after = (places(plan_network(*plan, answer=x)) for x in (None, Walk("dog", facts)))
    rows = [y for name, (_, y) in after.items() if name not in before]
    assert after.items() >= before.items()
    assert len(set(after.values())) == len(before) + 6
    assert after["volcano"][1] < rows[0] < rows[1] < rows[2] == rows[3] == rows[4] < rows[5]
