from kg.triple import Triple
from kg.view import ROW, Move, Walk, draw, plan_network

PARK = Triple("dog", "AtLocation", "park")
ROUTES = [["dog", "park", "hiking", "mountain", "volcano"], ["dog", "beach", "island", "volcano"]]


def places(network):
    return {node["id"]: (node["x"], node["y"]) for node in network.nodes}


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


def test_an_alternative_keeps_to_the_side_from_which_it_starts():
    moves = [Move("cat", "pet", None), Move("dog", "park", PARK)]
    network = plan_network(moves, [*ROUTES, ["dog", "bone", "fossil", "volcano"]], [], "volcano")
    assert places(network)["beach"][0] == places(network)["dog"][0] == -1
    assert "bone" not in places(network)


def test_an_old_step_bends_around_the_boxes_of_its_detour():
    network = plan_network([Move("dog", "park", PARK)], ROUTES, [], "volcano", ["dog", "volcano"])
    assert [(e["from"], e["to"]) for e in network.edges if e["bent"]] == [("dog", "volcano")]


def test_markup_in_a_concept_stays_text_and_no_other_host_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    evil = '</script><a href="x">'
    html = draw(
        plan_network([Move("dog", evil, None)], [["dog", evil, "cat"]], [], "cat"), str, "vis.js"
    ).html
    assert "<a href" not in html
    assert html.count("</script>") == 2
    assert "://" not in html
    assert not list(tmp_path.iterdir())


def test_an_answers_ends_stand_side_by_side_under_the_plan():
    ends = ["milk", "ice", "salt", "honey"]
    facts = [Triple("cake", "SoldWith", "dog"), *(Triple("cake", "HasA", end) for end in ends)]
    plan = ([Move("dog", "park", PARK)], ROUTES, [PARK], "volcano")
    before, after = (places(plan_network(*plan, answer=x)) for x in (None, Walk("dog", facts)))
    rows = [y for name, (_, y) in after.items() if name not in before]
    assert after.items() >= before.items()
    assert len(set(after.values())) == len(before) + 6
    assert after["volcano"][1] < rows[0] < rows[1] < rows[2] == rows[3] == rows[4] < rows[5]
