import numpy as np
import pytest

from facet3d.errors import DatasetError, TooFewScansError, UsageError
from facet3d.evaluation.corpus import Corpus, group_by
from facet3d.evaluation.pairs import read_pairs
from facet3d.evaluation.protocols import Design, make_plan


def corpus_of(sessions_by_person, **columns):
    """{"ada": "123"} is a person with three scans, from the sessions 1, 2 and 3."""
    rows = [(person, session) for person, sessions in sessions_by_person.items() for session in sessions]
    people, sessions = zip(*rows, strict=True)
    return Corpus.from_memory(
        [f"{p}/{s}.{p}{i}.ply" for i, (p, s) in enumerate(rows)], people, sessions, columns
    )


def sessions_in(corpus, scans, person):
    return "".join(corpus.sessions[scan] for scan in scans if corpus.names[corpus.people[scan]] == person)


def test_the_papers_counts():
    corpus = corpus_of({f"p{i}": "123456" if i < 87 else "12345" for i in range(106)})
    plan = make_plan("sessions", corpus, Design())
    assert [(len(split.gallery), len(split.probes)) for split in plan.splits] == [(424, 193)] * 5
    assert [sessions_in(corpus, s.gallery, "p0") for s in plan.splits] == [
        "1234",
        "1235",
        "1245",
        "1345",
        "2345",
    ]
    for split in plan.splits:
        assert not set(split.train) & set(split.probes)


def test_choices_are_among_the_sessions_that_everyone_has():
    corpus = corpus_of({"ada": "123456", "bob": "23456", "few": "2345"})
    plan = make_plan("sessions", corpus, Design(splits=2))
    assert [sessions_in(corpus, split.probes, "ada") for split in plan.splits] == ["16", "15"]
    assert (plan.people_left_out, sessions_in(corpus, plan.scans, "few")) == (1, "")
    assert "1 person" in plan.notes[0]


def test_sessions_that_differ_between_people_are_taken_in_order():
    corpus = corpus_of({"ada": "abcde", "bob": "vwxyz"})
    plan = make_plan("sessions", corpus, Design())
    assert [sessions_in(corpus, split.probes, "bob") for split in plan.splits] == list("zyxwv")


def test_scans_of_one_session_stay_together():
    corpus = corpus_of({"ada": "111222", "bob": "111222"})
    plan = make_plan("sessions", corpus, Design(train_sessions=1))
    assert [sessions_in(corpus, split.probes, "ada") for split in plan.splits] == ["222", "111"]


def test_two_sessions_of_three_shots_are_six_sessions_to_the_paper():
    plan = make_plan("sessions", corpus_of({"ada": "111222", "bob": "111222"}), Design())
    assert [len(split.probes) for split in plan.splits] == [4] * 5
    assert "each scan counts as one" in plan.notes[0]


def test_one_scan_enrols_each_persons_first():
    (split,) = make_plan("one-scan", Corpus.from_memory([None] * 5, "babca"), Design()).splits
    assert (split.gallery.tolist(), split.probes.tolist()) == ([0, 1, 3], [2, 4])


def test_open_set_probes_with_every_scan_of_its_strangers():
    corpus = corpus_of({f"p{i}": "123" for i in range(20)})
    splits = [
        make_plan("open-set", corpus, Design(strangers=0.25, seed=seed)).splits[0] for seed in (1, 1, 2)
    ]
    assert (len(splits[0].gallery), len(splits[0].probes)) == (15, 15 * 2 + 5 * 3)
    assert splits[0].gallery.tolist() == splits[1].gallery.tolist() != splits[2].gallery.tolist()


def test_lists_follow_the_role_column():
    corpus = corpus_of({"ada": "123", "bob": "12"}, Role=["Gallery", "probe", "", "train", "train"])
    plan = make_plan(None, corpus, Design())
    assert [part.tolist() for part in plan.splits[0]] == [[0], [1], [3, 4]]
    assert "1 scan with no role" in plan.notes[0] and "share 0 people" in plan.notes[1]


@pytest.mark.parametrize(("sessions", "protocol"), [("12345", "sessions"), ("1234", "one-scan")])
def test_the_default_protocol_suits_the_data(sessions, protocol):
    assert make_plan(None, corpus_of({"ada": sessions, "bob": sessions}), Design()).protocol == protocol


@pytest.mark.parametrize(
    ("protocol", "corpus", "error", "remedy"),
    [
        ("sessions", corpus_of({"ada": "1234", "bob": "1234"}), TooFewScansError, "one-scan"),
        ("one-scan", corpus_of({"ada": "1", "bob": "1"}), TooFewScansError, "second scan"),
        ("all-pairs", corpus_of({"ada": "1", "bob": "1"}), TooFewScansError, "second scan"),
        ("one-scan", corpus_of({"ada": "123"}), TooFewScansError, "2 people"),
        ("lists", corpus_of({"ada": "12", "bob": "1"}), DatasetError, "column role"),
        ("lists", corpus_of({"ada": "12", "bob": "1"}, role=["gallery", "prob", ""]), DatasetError, "'prob'"),
        ("closed", corpus_of({"ada": "12", "bob": "1"}), UsageError, "open-set"),
    ],
)
def test_what_cannot_be_run_says_what_to_change(protocol, corpus, error, remedy):
    with pytest.raises(error, match=remedy):
        make_plan(protocol, corpus, Design())


def test_a_pair_list_names_scans_as_people_do(tmp_path):
    corpus = Corpus.from_memory(["fall/02463d546.abs.gz", "a/1.ply", "b/1.ply"], "xab")
    listing = tmp_path / "pairs.csv"
    listing.write_text(
        "Mask III\n\nTarget;Query\n02463d546;a\\1.ply\n./b/1.ply;02463d546.abs.gz\n"
        "a/1.ply;a/1.ply\n02463d546;a/1.ply\n"
    )
    assert read_pairs(listing, corpus).tolist() == [[0, 2], [1, 0]]
    assert read_pairs(np.array([[2, 1]]), corpus).tolist() == [[2, 1]]

    for name, cause in {"1.ply": "several scans", "c/1.ply": "not a scan"}.items():
        listing.write_text(f"probe,reference\na/1.ply,{name}\n")
        with pytest.raises(DatasetError, match=f"line 2.*{cause}"):
            read_pairs(listing, corpus)


@pytest.mark.parametrize(
    ("cells", "groups"),
    [
        (["Smile", "", "smile", "neutral"], ["Smile", "(empty)", "Smile", "neutral"]),
        (["10", "9", "9.0", ""], ["10", "9", "9", "(empty)"]),
        (["007", "7"], ["007", "7"]),
    ],
)
def test_groups(cells, groups):
    grouping = group_by(cells)
    assert [grouping.labels[number] for number in grouping.of_scan] == groups


def test_many_numbers_are_cut_into_fifths():
    grouping = group_by([f"{value},5" for value in range(100)])
    assert np.bincount(grouping.of_scan).tolist() == [20] * 5
    assert grouping.labels[0] == "0.5 to 20.5"


def test_random_sessions_are_drawn_for_each_person_from_the_seed():
    corpus = corpus_of(dict.fromkeys(["ada", "bob", "eve"], "123456789"))
    first, again, other = (make_plan("random-sessions", corpus, Design(seed=seed)) for seed in (1, 1, 2))
    chosen = [
        [sessions_in(corpus, split.gallery, name) for split in plan.splits for name in corpus.names]
        for plan in (first, again, other)
    ]
    assert chosen[0] == chosen[1] != chosen[2]
    assert {len(one) for one in chosen[0]} == {4} and len(set(chosen[0])) > 12
    for split in first.splits:
        assert sorted([*split.gallery, *split.probes]) == list(range(27))
        assert split.train.tolist() == split.gallery.tolist()
